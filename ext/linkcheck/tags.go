package linkcheck

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A tagReader finds the tags of a page. x/net's tokenizer does not say where an
// attribute stands, and it copies every one, which would take most of a check's time.
// It still does the hard parts, and a fuzz test holds the reader to its results.
type tagReader struct {
	page []byte
	pos  int
	tag  tag
}

// A tag is valid until the next one is read.
type tag struct {
	name        atom.Atom
	rawName     []byte
	attrs       []attribute
	isEnd       bool
	selfClosing bool
}

type attribute struct {
	key    []byte // It is in lower case.
	raw    []byte // The value as it is written, with any quotes.
	offset int    // Where raw starts in the page.
}

// A byteSet lists the bytes that end a part of a tag.
type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

const htmlSpace = " \t\n\f\r"

var (
	spaces    = setOf(htmlSpace)
	endsName  = setOf(htmlSpace + "/>")
	endsKey   = setOf(htmlSpace + "/>=")
	endsValue = setOf(htmlSpace + ">")
)

func (r *tagReader) readUntil(end *byteSet) []byte {
	start := r.pos
	for r.pos < len(r.page) && !end[r.page[r.pos]] {
		r.pos++
	}
	return r.page[start:r.pos]
}

// peek skips white space and returns the next byte, or 0 at the end.
func (r *tagReader) peek() byte {
	for ; r.pos < len(r.page); r.pos++ {
		if !spaces[r.page[r.pos]] {
			return r.page[r.pos]
		}
	}
	return 0
}

// skipPast moves to just after the next mark. It reports whether there is one.
func (r *tagReader) skipPast(mark string) bool {
	_, rest, found := bytes.Cut(r.page[r.pos:], []byte(mark))
	r.pos = len(r.page) - len(rest)
	return found
}

// next reads the next tag, or returns false. isXML says that CDATA sections count.
func (r *tagReader) next(isXML bool) bool {
	isLetter := func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
	for r.skipPast("<") && r.pos+1 < len(r.page) {
		switch rest := r.page[r.pos:]; {
		case isLetter(rest[0]):
			return r.readTag(false)
		case rest[0] == '/' && isLetter(rest[1]):
			r.pos++
			return r.readTag(true)
		case bytes.HasPrefix(rest, []byte("!--")):
			r.skipComment()
		case isXML && bytes.HasPrefix(rest, []byte("![CDATA[")):
			r.skipPast("]]>")
		case rest[0] == '/' || rest[0] == '!' || rest[0] == '?':
			r.skipPast(">")
		}
	}
	return false
}

func (r *tagReader) skipComment() {
	opening := r.pos + len("!") // The dashes that open a comment may also close it, as in <!-->.
	for r.skipPast(">") {
		if read := r.page[opening:r.pos]; bytes.HasSuffix(read, []byte("-->")) || bytes.HasSuffix(read[2:], []byte("--!>")) {
			return
		}
	}
}

// readTag returns false if the page ends inside the tag.
func (r *tagReader) readTag(isEnd bool) bool {
	t := &r.tag
	t.rawName, t.attrs, t.isEnd = lower(r.readUntil(endsName)), t.attrs[:0], isEnd
	t.name = atom.Lookup(t.rawName)
	for {
		switch c := r.peek(); {
		case r.pos == len(r.page):
			return false
		case c == '>':
			t.selfClosing = r.page[r.pos-1] == '/'
			r.pos++
			return true
		case c == '/':
			r.pos++
		default:
			t.attrs = append(t.attrs, r.readAttribute())
		}
	}
}

func (r *tagReader) readAttribute() attribute {
	start := r.pos
	r.pos++ // The first byte belongs to the name, even if it is "=".
	r.readUntil(endsKey)
	a := attribute{key: lower(r.page[start:r.pos]), offset: start}
	if r.peek() != '=' {
		return a
	}
	r.pos++
	quote := r.peek()
	if a.offset = r.pos; quote == '"' || quote == '\'' {
		r.pos++
		r.skipPast(string(rune(quote)))
	} else {
		r.readUntil(endsValue)
	}
	a.raw = r.page[a.offset:r.pos]
	return a
}

// lower returns name in lower case. It makes a copy only if it must.
func lower(name []byte) []byte {
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			name = slices.Clone(name)
			for ; i < len(name); i++ {
				if 'A' <= name[i] && name[i] <= 'Z' {
					name[i] |= 0x20
				}
			}
			break
		}
	}
	return name
}

// skipRawText moves to the end tag of the element that was just opened, whose
// content is text however much it looks like tags.
func (r *tagReader) skipRawText() {
	start, name := r.pos, r.tag.rawName
	for r.skipPast("</") {
		if rest := r.page[r.pos:]; len(rest) > len(name) && endsName[rest[len(name)]] && bytes.EqualFold(rest[:len(name)], name) {
			r.pos -= len("</")
			break
		}
	}
	// After "<!--" in a script, the first end tag may not be the real one.
	if r.tag.name == atom.Plaintext || r.tag.name == atom.Script && bytes.Contains(r.page[start:r.pos], []byte("<!--")) {
		z := html.NewTokenizer(io.MultiReader(strings.NewReader("<"+string(name)+">"), bytes.NewReader(r.page[start:])))
		z.Next()
		if r.pos = start; z.Next() == html.TextToken {
			r.pos += len(z.Raw())
		}
	}
}

// value returns the attribute's value, without quotes and character references.
func (a attribute) value() []byte {
	value := a.raw
	if len(value) > 0 && (value[0] == '"' || value[0] == '\'') {
		value = value[1 : len(value)-1]
	}
	switch ampersands := bytes.Count(value, []byte("&")); {
	case bytes.IndexByte(value, '\r') >= 0 || bytes.IndexByte(value, 0) >= 0:
	case ampersands == 0:
		return value
	case ampersands == bytes.Count(value, []byte("&amp;")):
		return bytes.ReplaceAll(value, []byte("&amp;"), []byte("&"))
	}
	z := html.NewTokenizer(bytes.NewReader(slices.Concat([]byte("<a v="), a.raw, []byte(" >"))))
	z.Next()
	_, value, _ = z.TagAttr()
	return value
}

// index returns the place of the first attribute with this key, or -1. Of a
// repeated attribute, only the first counts.
func (t *tag) index(key string) int {
	return slices.IndexFunc(t.attrs, func(a attribute) bool { return string(a.key) == key })
}

func (t *tag) get(key string) string {
	if i := t.index(key); i >= 0 {
		return string(t.attrs[i].value())
	}
	return ""
}
