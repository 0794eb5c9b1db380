package links

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/text"
)

const htmlSpace = " \t\n\f\r"

// Tags yields the start tags of an HTML page. It builds no tree, so no depth of nesting
// can hide one. A Tag is valid only until the next is yielded.
func Tags(page Source) iter.Seq[*Tag] { return scan(page, everyTag) }

// A Tag is a start tag.
type Tag struct {
	// Name is zero for an unknown element. SVG's use and feImage have no atom, and
	// name a file as its image does, so they go by that name.
	Name atom.Atom

	// Attrs has the first attribute of each name, since browsers ignore the others.
	Attrs []Attr

	// Start and End are the tag's own bytes in the page.
	Start, End int

	// Text is the content of an element such as script or style, which holds no tags.
	// It starts at End. HasText is false for other elements, and for XML's <script/>.
	Text    []byte
	HasText bool

	// InTemplate says that the tag is not a part of the page until a script puts it there.
	InTemplate bool

	// SelfClosing says that the tag ends with "/>", and that the slash is not a part of a value.
	SelfClosing bool
}

// An Attr is an attribute of a Tag.
type Attr struct {
	Key   []byte // The name, in lower case.
	Start int    // Where the value starts in the page.

	raw []byte // The value as it is written, without quotes.
}

// Get returns the value of an attribute, or "" if the tag has none with this key.
func (t *Tag) Get(key string) string { return string(t.value(key)) }

// value stands apart so that Get is inlined. A short string then needs no allocation.
func (t *Tag) value(key string) []byte {
	for i := range t.Attrs {
		if string(t.Attrs[i].Key) == key {
			return t.Attrs[i].Value()
		}
	}
	return nil
}

// Value returns the attribute's value without its character references.
func (a *Attr) Value() []byte {
	// Three searches are quicker than one loop over the bytes.
	if bytes.IndexByte(a.raw, '&') < 0 && bytes.IndexByte(a.raw, '\r') < 0 && bytes.IndexByte(a.raw, 0) < 0 {
		return a.raw
	}
	if value, ok := unescapeUsual(a.raw); ok {
		return value
	}
	quoted := bytes.ReplaceAll(a.raw, []byte(`"`), []byte("&#34;"))
	z := html.NewTokenizer(bytes.NewReader(slices.Concat([]byte(`<a v="`), quoted, []byte(`">`))))
	z.Next()
	_, value, _ := z.TagAttr()
	return value
}

// unescapeUsual knows the ampersands that URLs are written with: "&amp;", "&#64;"
// and the bare one of "&name=". It declines a value that has anything else to replace.
func unescapeUsual(raw []byte) (value []byte, ok bool) {
	for {
		start := until(raw, 0, special)
		value = append(value, raw[:start]...)
		if start == len(raw) {
			return value, true
		}
		end := start + 1
		isNumber := end < len(raw) && raw[end] == '#'
		if isNumber {
			end++
		}
		for end < len(raw) && (isLetter(raw[end]) || isDigit(raw[end])) {
			end++
		}
		if raw[start] != '&' || end == len(raw) {
			return nil, false
		}
		entity := raw[start : end+1]
		switch {
		case string(entity) == "&amp;":
			value = append(value, '&')
		case isNumber && raw[end] == ';':
			value = append(value, html.UnescapeString(string(entity))...)
		case !isNumber && raw[end] == '=':
			value = append(value, entity...)
		default:
			return nil, false
		}
		raw = raw[end+1:]
	}
}

// A nesting follows the few open elements that change what a tag means.
type nesting struct {
	xhtml     bool
	foreign   int // The number of open svg and math elements.
	templates int // The number of open template elements.
}

func newNesting(page Source) nesting { return nesting{xhtml: page.Format.Kind == text.XHTML} }

// isXML reports whether XML's rules, such as "/>" and CDATA, are in force.
func (n *nesting) isXML() bool { return n.xhtml || n.foreign > 0 }

// awaitsEndTag reports whether an end tag could change anything.
func (n *nesting) awaitsEndTag() bool { return n.foreign > 0 || n.templates > 0 }

// open takes note of a start tag, and sets its InTemplate and HasText.
func (n *nesting) open(t *Tag) {
	t.InTemplate = n.templates > 0
	t.HasText = false
	if t.SelfClosing && n.isXML() {
		return
	}
	switch t.Name {
	case atom.Svg, atom.Math:
		if !t.SelfClosing {
			n.foreign++
		}
	case atom.Template:
		// A template that declares a shadow root is shown, like any other element.
		mode := strings.ToLower(t.Get("shadowrootmode"))
		isShown := !t.InTemplate && (mode == "open" || mode == "closed")
		if n.foreign == 0 && !isShown {
			n.templates++
		}
	case atom.Title:
		t.HasText = !n.isXML()
	case atom.Script, atom.Style, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		// noscript is not among these. Its content is tags, since the crawler runs no script.
		t.HasText = true
	}
}

// close takes note of an end tag.
func (n *nesting) close(name atom.Atom) {
	if n.foreign > 0 && (name == atom.Svg || name == atom.Math) {
		n.foreign--
	}
	if n.templates > 0 && name == atom.Template {
		n.templates--
		n.foreign = 0
	}
}
