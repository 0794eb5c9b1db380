package mirror

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// html rewrites a page. That includes its templates, which a script may yet show.
func (r *rewriter) html(kind text.Kind, source []byte) []byte {
	out := make([]byte, 0, len(source))
	done := 0 // The source up to here is in out.
	for tag := range links.Tags(links.Source{Format: text.Format{Kind: kind}, Text: source}) {
		if r.err != nil {
			break
		}
		out = append(out, source[done:tag.Start]...)
		done = tag.End
		if r.noScripts && isScript(tag) {
			done = endOfElement(tag, source)
			continue
		}
		out = r.appendTag(out, tag, source[tag.Start:tag.End])
		if p := tag.InText(); p.Syntax != links.None {
			out = append(out, r.passage(p)...)
			done += len(p.Text)
		}
	}
	return append(out, source[done:]...)
}

// appendTag adds a tag as it was written, unless an attribute must change.
func (r *rewriter) appendTag(out []byte, tag *links.Tag, written []byte) []byte {
	before := make([]html.Attribute, len(tag.Attrs))
	for i, a := range tag.Attrs {
		before[i] = html.Attribute{Key: string(a.Key), Val: string(a.Value())}
	}
	after := r.attributes(tag, before)
	if slices.Equal(before, after) {
		return append(out, written...)
	}
	name := written[len("<"):bytes.IndexAny(written, " \t\n\f\r/>")]
	token := html.Token{Type: html.StartTagToken, Data: strings.ToLower(string(name)), Attr: after}
	if tag.SelfClosing {
		token.Type = html.SelfClosingTagToken
	}
	return append(out, token.String()...)
}

// attributes returns the attributes that tag should have in the mirror.
func (r *rewriter) attributes(tag *links.Tag, before []html.Attribute) []html.Attribute {
	attrs := slices.Clone(before)
	for i := range tag.Attrs {
		p := tag.InAttr(&tag.Attrs[i])
		switch {
		case p.Syntax == links.None, p.Kind == links.BaseURL:
		case p.Kind == links.Metadata: // It is for other sites, to which a file is of no use.
		case p.Syntax == links.Srcdoc:
			attrs[i].Val = string(r.srcdoc(p.Text))
		default:
			attrs[i].Val = string(r.passage(p))
		}
	}
	if r.local && !slices.Equal(attrs, before) { // A browser refuses to load a local file with either of these.
		attrs = without(attrs, "crossorigin", "integrity")
	}
	if r.noScripts {
		attrs = withoutScripts(tag, attrs)
	}
	switch tag.Name {
	case atom.Base: // It would send our relative links to the wrong place.
		return without(attrs, "href")
	case atom.Meta:
		return metaForFile(tag, attrs)
	}
	return attrs
}

func (r *rewriter) srcdoc(document []byte) []byte {
	if r.inSrcdoc {
		return document
	}
	r.inSrcdoc = true
	defer func() { r.inSrcdoc = false }()
	return r.html(text.HTML, document)
}

// metaForFile changes what a meta element says that is not true of the saved file.
func metaForFile(tag *links.Tag, attrs []html.Attribute) []html.Attribute {
	pragma := strings.ToLower(tag.Get("http-equiv"))
	if pragma == "content-security-policy" { // The policy names the site, so it would block local files.
		return without(attrs, "http-equiv")
	}
	for i, a := range attrs {
		switch {
		case a.Key == "charset" && !strings.EqualFold(a.Val, "utf-8"):
			attrs[i].Val = "utf-8"
		case a.Key == "content" && pragma == "content-type":
			attrs[i].Val = "text/html; charset=utf-8"
		}
	}
	return attrs
}

func without(attrs []html.Attribute, keys ...string) []html.Attribute {
	return slices.DeleteFunc(attrs, func(a html.Attribute) bool { return slices.Contains(keys, a.Key) })
}
