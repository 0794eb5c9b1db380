package linkcheck

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/links"
)

// A pageReader fills a document from HTML. It builds no tree, so no depth of
// nesting can hide a link.
type pageReader struct {
	doc       *document
	tag       *tag
	xhtml     bool
	foreign   int // The number of open svg and math elements.
	templates int // The number of open template elements. Their content is not a part of the page.
}

func (d *document) readHTML(xhtml bool) {
	tags := tagReader{page: d.text}
	r := pageReader{doc: d, tag: &tags.tag, xhtml: xhtml}
	for tags.next(r.isXML()) {
		if r.tag.isEnd {
			r.endTag(r.tag.name)
			continue
		}
		r.startTag()
		if start := tags.pos; r.opensRawText() {
			tags.skipRawText()
			r.readRawText(start, tags.pos)
		}
	}
}

func (r *pageReader) isXML() bool { return r.xhtml || r.foreign > 0 }

// opensRawText reports whether what follows the tag is text, however much it looks
// like tags. The content of noscript is tags, since some readers see it.
func (r *pageReader) opensRawText() bool {
	switch r.tag.name {
	case atom.Title:
		return !r.isXML()
	case atom.Script, atom.Style, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		return !r.tag.selfClosing || !r.isXML()
	}
	return false
}

func (r *pageReader) readRawText(start, end int) {
	switch {
	case r.templates > 0:
	case r.tag.name == atom.Style:
		r.doc.readCSS(start, end)
	case r.tag.name == atom.Script && r.isModule():
		r.doc.readModule(start, end)
	}
}

func (r *pageReader) isModule() bool {
	return strings.EqualFold(strings.TrimSpace(r.tag.get("type")), "module")
}

func (r *pageReader) endTag(name atom.Atom) {
	switch {
	case r.foreign > 0 && (name == atom.Svg || name == atom.Math):
		r.foreign--
	case r.templates > 0 && name == atom.Template:
		r.templates, r.foreign = r.templates-1, 0
	}
}

func (r *pageReader) startTag() {
	t := r.tag
	if t.name == 0 && (string(t.rawName) == "use" || string(t.rawName) == "feimage") {
		t.name = atom.Image // These name a file as SVG's image does.
	}
	// The limit keeps a tag with thousands of attributes from taking quadratic time.
	const maxCompared = 64
	for i, a := range t.attrs {
		isRepeat := slices.ContainsFunc(t.attrs[:min(i, maxCompared)], func(b attribute) bool { return bytes.Equal(a.key, b.key) })
		if r.templates == 0 && !isRepeat {
			r.readAttribute(a)
		}
	}
	switch {
	case (t.name == atom.Svg || t.name == atom.Math) && !t.selfClosing:
		r.foreign++
	case t.name == atom.Template && r.foreign == 0 && (!r.xhtml || !t.selfClosing):
		// A template that declares a shadow root is shown, like any other element.
		if mode := strings.ToLower(t.get("shadowrootmode")); r.templates > 0 || mode != "open" && mode != "closed" {
			r.templates++
		}
	}
}

func (r *pageReader) readAttribute(a attribute) {
	t, d := r.tag, r.doc
	switch key := string(a.key); {
	case key == "id", key == "name" && t.name == atom.A:
		d.addAnchor(a.value())
	case key == "href" && t.name == atom.Base:
		if !d.hasBase {
			d.base, d.hasBase = strings.Trim(string(a.value()), htmlSpace), true
		}
	case key == "href" && t.name == atom.Link:
		if use, ok := useOfLink(t.get("rel"), t.get("as")); ok {
			r.add(a, use)
		}
	case key == "content" && t.name == atom.Meta:
		r.readMeta(a)
	case namesPage(t.name, key):
		r.add(a, asLink)
	case strings.HasPrefix(key, "data-") && bytes.ContainsAny(a.raw, "{<"):
		// A script fills in a pattern such as "a_{width}.png".
	default:
		r.readAssets(a, links.AssetSyntax(t.name, key, ""))
	}
}

// add adds the reference that is the whole value of an attribute.
func (r *pageReader) add(a attribute, use use) {
	r.doc.add(string(a.value()), r.doc.lines.at(a.offset), use)
}

func namesPage(element atom.Atom, attr string) bool {
	switch attr {
	case "href", "xlink:href":
		return element == atom.A || element == atom.Area
	case "src":
		return element == atom.Iframe || element == atom.Frame
	case "cite":
		return element == atom.Blockquote || element == atom.Q || element == atom.Ins || element == atom.Del
	case "longdesc":
		return element == atom.Img || element == atom.Iframe || element == atom.Frame
	}
	return false
}

// useOfLink says how a link element uses its URL. It returns false if the URL only
// names a host, a vocabulary, or a service that expects more than a GET.
func useOfLink(rel, as string) (_ use, ok bool) {
	switch {
	case links.HasWord(rel, "manifest"):
		return asManifest, true
	case links.HasWord(rel, "modulepreload"), links.HasWord(rel, "preload") && strings.EqualFold(as, "script"): // A later page may load it as a module.
		return asModule, true
	case links.AssetSyntax(atom.Link, "href", rel) != links.None:
		return asAsset, true
	}
	return asLink, !namesNoPage.MatchString(rel)
}

var (
	namesNoPage = regexp.MustCompile(`(?i)\b(preconnect|dns-prefetch|profile|schema\.|pingback|webmention|hub|micro[ps]ub|openid|\w+_endpoint)`)
	metaWithURL = regexp.MustCompile(`(?i)^(og:url|og:(image|video|audio)(:url|:secure_url)?|twitter:image(:src)?|citation_\w+_url)$`)
)

func (r *pageReader) readMeta(content attribute) {
	switch t := r.tag; {
	case strings.EqualFold(t.get("http-equiv"), "refresh"):
		r.doc.add(links.RefreshURL(string(content.value())), r.doc.lines.at(content.offset), asRefresh)
	case metaWithURL.MatchString(t.get("property")), metaWithURL.MatchString(t.get("name")):
		r.add(content, asFile)
	}
}

func (r *pageReader) readAssets(a attribute, syntax links.Syntax) {
	switch element := r.tag.name; {
	case syntax == links.Single && element == atom.Script && r.isModule():
		r.add(a, asModule)
	case syntax == links.Single && (element == atom.Object || element == atom.Embed):
		r.add(a, asFile)
	case syntax == links.Single:
		r.add(a, asAsset)
	case syntax == links.Srcset:
		r.addEach(a, links.SrcsetRefs(string(a.value())))
	case syntax == links.Style && mayNameFile(a.value()):
		r.addEach(a, links.CSSRefs(a.value()))
	}
}

// mayNameFile saves starting a lexer for each of the many styles that only set a colour.
func mayNameFile(style []byte) bool {
	return bytes.Count(style, []byte("(")) > bytes.Count(style, []byte("rgb("))
}

// addEach adds the assets that an attribute lists, which may span lines.
func (r *pageReader) addEach(a attribute, refs iter.Seq[links.Ref]) {
	lines := lineCounter{text: a.value(), line: r.doc.lines.at(a.offset)}
	for ref := range refs {
		r.doc.add(ref.URL, lines.at(ref.Start), asAsset)
	}
}
