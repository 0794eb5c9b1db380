package dom

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// A forecast says how much a page's tree can grow, without building it.
//
// A tree outgrows its page in one way. The parser copies each formatting element
// that was left open, such as <b>, into every later paragraph. So the forecast
// assumes that every tag copies every formatting element that may be open.
//
// It takes each "<" for a tag, even in a script or a comment, so no element can hide
// from it. It believes an end tag only if all since the start tag was well nested.
type forecast struct {
	page []byte
	pos  int

	nested      []openTag // The tags since the outermost formatting element that may still close.
	nestedBytes int64

	unclosed      map[string]int // It counts start tags that were left open, and holds at most maxOpen.
	unclosedBytes int64
	largest       int64 // The size of the largest formatting element so far.
}

type openTag struct {
	name   atom.Atom
	source []byte
	size   int64 // It is zero unless this is a formatting element.
}

// advance reads on until the tree may have grown by budget, and returns how far it got.
func (f *forecast) advance(budget int64, w *watch) int {
	for budget > 0 && !w.stopped() {
		i := bytes.IndexByte(f.page[f.pos:], '<')
		if i < 0 {
			return len(f.page)
		}
		f.pos += i + 1
		// A tag can bring text and two implied elements, as <td> brings tbody and tr.
		budget -= 4*nodeBytes + attributeBytes*f.read(f.page[f.pos:])
		// Both the tag and the text after it can make copies.
		budget -= 2 * min(f.nestedBytes+f.unclosedBytes, maxOpen*f.largest)
	}
	return f.pos
}

// read notes the tag that rest starts with, and returns its number of attributes.
func (f *forecast) read(rest []byte) (attributes int64) {
	rest, isEnd := bytes.CutPrefix(rest, []byte("/"))
	if len(rest) == 0 || !isLetter(rest[0]) {
		if !bytes.HasPrefix(rest, []byte("!-- -->")) { // React puts this comment between words.
			f.giveUp()
		}
		return 0
	}
	name, source, attributes := readTag(rest)
	if isEnd {
		f.close(name)
	} else {
		f.open(name, source, attributes)
	}
	if bytes.IndexByte(source, '<') >= 0 { // What looks like the next tag may be inside this one.
		f.giveUp()
	}
	return attributes
}

// open notes a start tag.
func (f *forecast) open(name atom.Atom, source []byte, attributes int64) {
	if mayIgnoreEndTags(name) || len(f.nested) == maxOpen {
		f.giveUp()
	}
	tag := openTag{name: name, source: source}
	switch {
	case isFormatting(name):
		tag.size = nodeBytes + attributeBytes*attributes
		f.nestedBytes += tag.size
		f.largest = max(f.largest, tag.size)
		f.nested = append(f.nested, tag)
	case len(f.nested) > 0 && needsEndTag(name):
		f.nested = append(f.nested, tag)
	}
}

// close notes an end tag.
func (f *forecast) close(name atom.Atom) {
	last := len(f.nested) - 1
	switch {
	case last >= 0 && f.nested[last].name == name:
		f.nestedBytes -= f.nested[last].size
		f.nested = f.nested[:last]
	case name != 0, len(f.nested) == maxOpen:
		f.giveUp()
	}
}

// giveUp counts the formatting elements that are open as open for ever.
func (f *forecast) giveUp() {
	const maxAlike = 3 // The parser copies at most three elements that are the same.
	for _, tag := range f.nested {
		if tag.size == 0 || f.unclosed[string(tag.source)] == maxAlike {
			continue
		}
		f.unclosedBytes += tag.size
		if f.unclosed == nil {
			f.unclosed = map[string]int{}
		}
		if len(f.unclosed) < maxOpen && len(tag.source) < 1024 {
			f.unclosed[string(tag.source)]++
		}
	}
	f.nested = f.nested[:0]
	f.nestedBytes = 0
}

// readTag reads the tag whose name starts b. Its name is 0 if HTML has no such element.
func readTag(b []byte) (name atom.Atom, source []byte, attributes int64) {
	i := 0
	skip := func(while func(c byte) bool) {
		for i < len(b) && while(b[i]) {
			i++
		}
	}
	skip(func(c byte) bool { return !isSpace(c) && c != '/' && c != '>' })
	name = atom.Lookup(b[:i])
	if name == 0 && i <= len("foreignobject") { // No name that matters here is longer.
		name = atom.Lookup(bytes.ToLower(b[:i]))
	}
	for {
		skip(func(c byte) bool { return isSpace(c) || c == '/' })
		if i == len(b) || b[i] == '>' {
			return name, b[:i], attributes
		}
		attributes++
		i++
		skip(func(c byte) bool { return !isSpace(c) && c != '/' && c != '>' && c != '=' })
		skip(isSpace)
		if i == len(b) || b[i] != '=' {
			continue // The attribute has no value.
		}
		i++
		skip(isSpace)
		isQuoted := i < len(b) && (b[i] == '"' || b[i] == '\'')
		if !isQuoted {
			skip(func(c byte) bool { return !isSpace(c) && c != '>' })
		} else if n := bytes.IndexByte(b[i+1:], b[i]); n >= 0 {
			i += n + 2
		} else {
			i = len(b)
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r' }

func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

func isFormatting(name atom.Atom) bool {
	switch name {
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr,
		atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	}
	return false
}

// mayIgnoreEndTags reports whether, after such a tag, the parser may ignore even a
// well nested end tag of a formatting element.
func mayIgnoreEndTags(name atom.Atom) bool {
	switch name {
	case atom.Table, atom.Caption, atom.Td, atom.Th, atom.Template, atom.Select, atom.Object, atom.Applet, atom.Marquee:
		return true
	}
	return false
}

// needsEndTag is false for an unknown element too, because it cannot keep another open.
func needsEndTag(name atom.Atom) bool {
	switch name {
	case 0, atom.Br, atom.Hr, atom.Img, atom.Input, atom.Meta, atom.Source, atom.Wbr:
		return false
	}
	return true
}
