package mirror

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// A syntax is the way that a file holds links.
type syntax string

const (
	opaque      syntax = ""
	htmlSyntax  syntax = "html"
	xhtmlSyntax syntax = "xhtml"
	cssSyntax   syntax = "css"
	jsSyntax    syntax = "js"
)

func syntaxOf(kind text.Kind) syntax {
	switch kind {
	case text.HTML:
		return htmlSyntax
	case text.XHTML:
		return xhtmlSyntax
	case text.CSS:
		return cssSyntax
	case text.JavaScript:
		return jsSyntax
	}
	return opaque
}

// maxGrowth bounds what rewriting adds to a file. Short references against a
// long base could otherwise multiply its size by hundreds.
const maxGrowth = 128 << 20

var errGrowth = fmt.Errorf("its links come to more than %d MiB", maxGrowth>>20)

// A rewriter replaces the references of one file. It builds no tree, and
// copies every tag and rule that needs no change byte for byte.
type rewriter struct {
	// link returns the replacement for ref. followed is true for a link, and false for an asset.
	link  func(ref string, followed bool) string
	local bool // This is true if link returns paths of files, and not URLs.

	inSrcdoc bool // Only one level of srcdoc is rewritten, which bounds the work.
	changed  bool
	growth   int
	err      error
}

func (r *rewriter) rewrite(s syntax, source []byte) []byte {
	switch s {
	case cssSyntax:
		return r.css(source)
	case jsSyntax:
		return r.module(source)
	default:
		return r.html(source, s == xhtmlSyntax)
	}
}

func (r *rewriter) replace(ref string, followed bool) string {
	if r.err != nil {
		return ref
	}
	to := r.link(ref, followed)
	if r.growth += len(to) - len(ref); r.growth > maxGrowth {
		r.err = errGrowth
	}
	r.changed = r.changed || to != ref
	return to
}

func (r *rewriter) html(source []byte, xhtml bool) []byte {
	out := make([]byte, 0, len(source))
	z := html.NewTokenizer(bytes.NewReader(source))
	foreign := 0                        // This counts the open svg and math elements.
	var rewriteText func([]byte) []byte // This is set after a tag whose text holds references.
	for {
		isXML := xhtml || foreign > 0
		z.AllowCDATA(isXML)
		kind := z.Next()
		if kind == html.ErrorToken { // Reading from memory cannot fail, so this is the end.
			return append(out, source...)
		}
		raw := source[:len(z.Raw())] // The tokenizer changes its own copy when it unescapes text.
		source = source[len(raw):]
		if rewriteText != nil && kind == html.TextToken {
			raw = rewriteText(raw)
		}
		rewriteText = nil

		switch kind {
		case html.StartTagToken, html.SelfClosingTagToken:
			tag := z.Token()
			name, closed := tag.DataAtom, kind == html.SelfClosingTagToken
			if name == atom.Noscript || isXML && (closed || name == atom.Title) {
				z.NextIsNotRawText()
			} else {
				rewriteText = r.textRewriter(tag)
			}
			if (name == atom.Svg || name == atom.Math) && !closed {
				foreign++
			}
			if attrs := r.attributes(tag); !slices.Equal(attrs, tag.Attr) {
				tag.Attr = attrs
				raw = []byte(tag.String())
			}
		case html.EndTagToken:
			if name, _ := z.TagName(); foreign > 0 && (string(name) == "svg" || string(name) == "math") {
				foreign--
			}
		}
		out = append(out, raw...)
	}
}

// textRewriter returns what rewrites the text after tag, or nil if that holds no references.
func (r *rewriter) textRewriter(tag html.Token) func([]byte) []byte {
	if tag.DataAtom == atom.Style {
		return r.css
	}
	if tag.DataAtom == atom.Script {
		switch strings.ToLower(strings.TrimSpace(valueOf(tag.Attr, "type"))) {
		case "module":
			return r.module
		case "importmap":
			return r.importMap
		}
	}
	return nil
}

// attributes returns the attributes that tag should have in the mirror.
func (r *rewriter) attributes(tag html.Token) []html.Attribute {
	attrs := slices.Clone(tag.Attr)
	switch tag.DataAtom {
	case atom.Base: // It would send our relative links to the wrong place.
		return without(attrs, "href")
	case atom.Meta:
		return r.meta(attrs)
	}
	rel := valueOf(attrs, "rel")
	for i, a := range attrs {
		switch syntax := links.AssetSyntax(tag.DataAtom, a.Key, rel); {
		case strings.HasPrefix(a.Key, "data-") && strings.ContainsAny(a.Val, "{<"): // A script fills in such a pattern.
		case a.Key == "srcdoc" && tag.DataAtom == atom.Iframe && !r.inSrcdoc:
			r.inSrcdoc = true
			attrs[i].Val = string(r.html([]byte(a.Val), false))
			r.inSrcdoc = false
		case syntax == links.Style:
			attrs[i].Val = string(r.css([]byte(a.Val)))
		case syntax == links.Srcset:
			attrs[i].Val = r.srcset(a.Val)
		case syntax == links.Single, isReference(tag.Data, a.Key):
			attrs[i].Val = r.replace(a.Val, tag.DataAtom == atom.A || tag.DataAtom == atom.Area)
		}
	}
	if r.local && !slices.Equal(attrs, tag.Attr) { // A browser refuses to load a local file with either of these.
		attrs = without(attrs, "crossorigin", "integrity")
	}
	return attrs
}

// isReference reports whether an attribute that names no asset holds a URL.
func isReference(element, attr string) bool {
	switch attr {
	case "href", "xlink:href":
		return element == "a" || element == "area" || element == "link" || element == "use" || element == "feimage"
	case "src":
		return element == "iframe" || element == "frame"
	case "action":
		return element == "form"
	case "formaction", "cite":
		return true
	}
	return false
}

func (r *rewriter) meta(attrs []html.Attribute) []html.Attribute {
	pragma := strings.ToLower(valueOf(attrs, "http-equiv"))
	if pragma == "content-security-policy" { // The policy names the site, so it would block local files.
		return without(attrs, "http-equiv")
	}
	for i, a := range attrs {
		switch {
		case a.Key == "charset" && !strings.EqualFold(a.Val, "utf-8"):
			attrs[i].Val = "utf-8"
		case a.Key == "content" && pragma == "content-type":
			attrs[i].Val = "text/html; charset=utf-8"
		case a.Key == "content" && pragma == "refresh":
			ref := links.RefreshURL(a.Val)
			if to := r.replace(ref, false); to != ref {
				content := strings.TrimSpace(a.Val)
				delay := strings.TrimSuffix(content, strings.TrimLeft(content, "0123456789."))
				attrs[i].Val = delay + "; url=" + to
			}
		}
	}
	return attrs
}

func valueOf(attrs []html.Attribute, key string) string {
	if i := slices.IndexFunc(attrs, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return attrs[i].Val
	}
	return ""
}

func without(attrs []html.Attribute, keys ...string) []html.Attribute {
	return slices.DeleteFunc(attrs, func(a html.Attribute) bool { return slices.Contains(keys, a.Key) })
}

func (r *rewriter) srcset(source string) string {
	var out strings.Builder
	done := 0
	for ref := range links.SrcsetRefs(source) {
		out.WriteString(source[done:ref.Start])
		out.WriteString(r.replace(ref.URL, false))
		done = ref.End
	}
	return out.String() + source[done:]
}

func (r *rewriter) css(source []byte) []byte {
	var out []byte
	done := 0
	for ref := range links.CSSRefs(source) {
		if to := r.replace(ref.URL, false); to != ref.URL {
			out = appendCSSURL(append(out, source[done:ref.Start]...), to)
			done = ref.End
		}
	}
	return append(out, source[done:]...)
}

// appendCSSURL escapes whatever could end the string, or a style element around it.
func appendCSSURL(out []byte, ref string) []byte {
	out = append(out, `url("`...)
	for _, c := range []byte(ref) {
		if c < ' ' || strings.IndexByte(`"\<>&`, c) >= 0 {
			out = fmt.Appendf(out, `\%x `, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, `")`...)
}
