package links

import (
	"bytes"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/text"
)

// A tag is a start tag. Its attributes are lower-cased and unescaped, and are
// valid only until the next tag is read.
type tag struct {
	name        atom.Atom
	attrs       []attribute
	selfClosing bool
	likeImage   bool // See isLikeImage.
}

type attribute struct{ key, value []byte }

func (t *tag) get(key string) ([]byte, bool) {
	for _, a := range t.attrs {
		if string(a.key) == key {
			return a.value, true
		}
	}
	return nil, false
}

func (t *tag) text(key string) string {
	value, _ := t.get(key)
	return string(value)
}

// A collector gathers a page's references from its tags. It keeps no tree, so
// no depth of nesting can hide a link.
type collector struct {
	Options
	*scratch
	xhtml      bool
	foreign    int    // The number of open svg and math elements.
	templates  int    // The number of open template elements. Their content is not a part of the page.
	scriptType string // The type of the latest script element.
	inSrcdoc   bool   // This is the collector of a frame's srcdoc attribute.
	base       string
	hasBase    bool
	noFollow   bool

	referrerPolicy string
	handedOver     int // The bytes that the scanner had the tokenizer read. A test keeps them few.
}

func newCollector(page Source, opts Options) *collector {
	c := &collector{Options: opts, scratch: newScratch(), xhtml: page.Format.Kind == text.XHTML}
	for _, directives := range page.Header.Values("X-Robots-Tag") {
		c.noFollow = c.noFollow || Directs(directives, c.Agent, "nofollow")
	}
	if page.Format.Kind.IsHTML() {
		c.addRefresh(page.Header.Get("Refresh"))
	}
	return c
}

// needsEveryTag reports whether tags other than those of worthAStop matter now.
func (c *collector) needsEveryTag() bool { return c.Assets || c.foreign > 0 || c.templates > 0 }

// needsAttributes reports whether start looks at the attributes of such a tag.
func (c *collector) needsAttributes(name atom.Atom) bool {
	switch name {
	case atom.A, atom.Area, atom.Iframe, atom.Frame, atom.Base, atom.Meta, atom.Template:
		return true
	}
	return c.Assets
}

func (c *collector) start(t *tag) {
	switch {
	case t.name == atom.Svg || t.name == atom.Math:
		if !t.selfClosing {
			c.foreign++
		}
	case t.name == atom.Template && c.foreign == 0 && (!c.xhtml || !t.selfClosing):
		// A template that declares a shadow root is shown, like any other element.
		if mode := strings.ToLower(t.text("shadowrootmode")); c.templates > 0 || mode != "open" && mode != "closed" {
			c.templates++
		}
	}
	if c.templates > 0 {
		return
	}
	switch t.name {
	case atom.A, atom.Area:
		if href, ok := t.get("href"); ok {
			rel, _ := t.get("rel")
			c.addLink(href, len(rel) > 0 && HasWord(string(rel), "nofollow"))
		}
	case atom.Iframe, atom.Frame:
		if src, _ := t.get("src"); len(src) > 0 {
			c.addLink(src, false)
		}
	case atom.Base:
		if href, ok := t.get("href"); ok && !c.hasBase {
			c.base, c.hasBase = string(href), true
		}
	case atom.Meta:
		if strings.EqualFold(t.text("http-equiv"), "refresh") {
			c.addRefresh(t.text("content"))
		}
		if c.Assets && strings.EqualFold(t.text("name"), "referrer") {
			c.referrerPolicy = t.text("content")
		}
		if Addresses(t.text("name"), c.Agent) {
			c.noFollow = c.noFollow || Directs(t.text("content"), c.Agent, "nofollow")
		}
	}
	if c.Assets {
		c.addAssets(t)
	}
}

func (c *collector) end(name atom.Atom) {
	if c.foreign > 0 && (name == atom.Svg || name == atom.Math) {
		c.foreign--
	}
	if c.templates > 0 && name == atom.Template {
		c.templates, c.foreign = c.templates-1, 0
	}
}

// isXML reports whether XML's rules, such as "/>" and CDATA, are in force.
func (c *collector) isXML() bool { return c.xhtml || c.foreign > 0 }

// opensRawText reports whether what follows t is text, however much it looks
// like tags. The content of noscript is tags, since the crawler runs no script.
func (c *collector) opensRawText(t *tag) bool {
	switch t.name {
	case atom.Title:
		return !c.isXML()
	case atom.Script, atom.Style, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		return !t.selfClosing || !c.isXML()
	}
	return false
}

func (c *collector) rawText(name atom.Atom, content []byte) {
	switch {
	case !c.Assets || c.templates > 0:
	case name == atom.Style:
		c.addCSS(content)
	case name == atom.Script && c.scriptType == "module":
		c.addImports(content)
	case name == atom.Script && c.scriptType == "importmap":
		c.addImportMap(content)
	}
}

func (c *collector) addLink(ref []byte, noFollow bool) {
	// Space before a fragment belongs to the URL, and the fragment protects it.
	if i := bytes.IndexByte(ref, '#'); i == 0 || i > 0 && ref[i-1] > ' ' {
		ref = ref[:i]
	}
	if c.followed[string(ref)] || len(c.refs) > maxRefs {
		return
	}
	link := Target{URL: string(ref), NoFollow: noFollow}
	c.followed[link.URL] = !noFollow
	c.refs = append(c.refs, link)
}

func (c *collector) addRefresh(content string) {
	if ref := RefreshURL(content); ref != "" {
		c.addLink([]byte(ref), false)
	}
}

const htmlSpace = " \t\n\f\r"

// RefreshURL returns the reference in a refresh such as "5; url=/next", as the
// HTML standard reads it, or "" if there is none.
func RefreshURL(content string) string {
	content = strings.TrimLeft(content, htmlSpace)
	rest := strings.TrimLeft(content, "0123456789.")
	if rest == content || rest == "" || !strings.ContainsAny(rest[:1], ";,"+htmlSpace) {
		return ""
	}
	rest = strings.TrimLeft(rest, htmlSpace)
	if strings.HasPrefix(rest, ";") || strings.HasPrefix(rest, ",") {
		rest = strings.TrimLeft(rest[1:], htmlSpace)
	}
	if key, value, ok := strings.Cut(rest, "="); ok && strings.EqualFold(strings.TrimRight(key, htmlSpace), "url") {
		rest = strings.TrimLeft(value, htmlSpace)
	}
	if strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		rest, _, _ = strings.Cut(rest[1:], rest[:1])
	}
	return rest
}
