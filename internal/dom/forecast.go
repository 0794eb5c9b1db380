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
	if len(rest) == 0 || rest[0]|0x20 < 'a' || rest[0]|0x20 > 'z' {
		if !bytes.HasPrefix(rest, []byte("!-- -->")) { // React puts this comment between words.
			f.giveUp()
		}
		return 0
	}
	name, source, attributes := readTag(rest)
	tag := openTag{name: name, source: source}
	switch {
	case isEnd && len(f.nested) > 0 && f.nested[len(f.nested)-1].name == name:
		f.nestedBytes -= f.nested[len(f.nested)-1].size
		f.nested = f.nested[:len(f.nested)-1]
	case isEnd && name != 0, mayIgnoreEndTags(name), len(f.nested) == maxOpen:
		f.giveUp()
	}
	if !isEnd && isFormatting(name) {
		tag.size = nodeBytes + attributeBytes*attributes
		f.nestedBytes, f.largest = f.nestedBytes+tag.size, max(f.largest, tag.size)
	}
	if !isEnd && (tag.size > 0 || len(f.nested) > 0 && needsEndTag(name)) {
		f.nested = append(f.nested, tag)
	}
	if bytes.IndexByte(source, '<') >= 0 { // What looks like the next tag may be inside this one.
		f.giveUp()
	}
	return attributes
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
	f.nested, f.nestedBytes = f.nested[:0], 0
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
	if name = atom.Lookup(b[:i]); name == 0 && i <= len("foreignobject") {
		name = atom.Lookup(bytes.ToLower(b[:i]))
	}
	for {
		if skip(func(c byte) bool { return isSpace(c) || c == '/' }); i == len(b) || b[i] == '>' {
			return name, b[:i], attributes
		}
		attributes++
		i++
		skip(func(c byte) bool { return !isSpace(c) && c != '/' && c != '>' && c != '=' })
		if skip(isSpace); i == len(b) || b[i] != '=' {
			continue
		}
		i++
		if skip(isSpace); i == len(b) || b[i] != '"' && b[i] != '\'' {
			skip(func(c byte) bool { return !isSpace(c) && c != '>' })
		} else if n := bytes.IndexByte(b[i+1:], b[i]); n >= 0 {
			i += n + 2
		} else {
			i = len(b)
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r' }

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
