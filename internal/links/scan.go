package links

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/text"
)

// scan feeds c the same tags as tokenize, many times faster: it jumps over text
// and over most tags, and copies nothing. Where one tag or one script has rare
// syntax, it has the tokenizer read just that.
func scan(page []byte, c *collector) {
	s := scanner{page: page, collector: c, tag: tag{attrs: make([]attribute, 0, 8)}}
	s.hasControls = bytes.IndexByte(page, '\r') >= 0 || bytes.IndexByte(page, 0) >= 0
	for stop := -1; ; {
		if s.pos > stop && !c.needsEveryTag() {
			// If the stop may be inside a tag, we walk there tag by tag.
			if stop = nextStop(page, s.pos); text.EndsOutsideTags(page[s.pos:stop]) {
				s.pos = stop
			}
		}
		// Tags mostly follow each other at once, too close for IndexByte to pay.
		if s.pos >= len(page) || page[s.pos] != '<' {
			s.skipTo('<')
		}
		if s.pos+2 >= len(page) {
			return
		}
		s.pos++
		switch rest := page[s.pos:]; {
		case isLetter(rest[0]):
			s.startTag()
		case rest[0] == '/' && isLetter(rest[1]):
			s.endTag()
		case bytes.HasPrefix(rest, []byte("!--")):
			s.skipComment()
		case c.isXML() && bytes.HasPrefix(rest, []byte("![CDATA[")):
			s.skipCDATA()
		case rest[0] == '/', rest[0] == '!', rest[0] == '?':
			s.skipTo('>')
		}
	}
}

type scanner struct {
	*collector
	page []byte
	pos  int
	tag  tag

	hasControls bool // The page has a byte of the class special other than "&".
}

// Classes of byte within a tag.
const (
	space = 1 << iota
	slash
	closer
	equals
	special // In a value, such a byte may stand for something else.
)

var class = [256]uint8{
	' ': space, '\t': space, '\n': space, '\f': space, '\r': space | special,
	'/': slash, '>': closer, '=': equals, '&': special, 0: special,
}

func isLetter(c byte) bool { return (c|0x20)-'a' <= 'z'-'a' }

// until returns the first position from i that holds one of the classes.
func until(page []byte, i int, classes uint8) int {
	for i < len(page) && class[page[i]]&classes == 0 {
		i++
	}
	return i
}

func skipSpace(page []byte, i int) int {
	for i < len(page) && class[page[i]]&space != 0 {
		i++
	}
	return i
}

func (s *scanner) skipTo(c byte) {
	if i := bytes.IndexByte(s.page[s.pos:], c); i >= 0 {
		s.pos += i
	} else {
		s.pos = len(s.page)
	}
}

func (s *scanner) skipComment() {
	s.pos += len("!--")
	for start := s.pos; s.pos < len(s.page); s.pos++ {
		s.skipTo('>')
		body := s.page[start:s.pos]
		if s.pos == len(s.page) || len(body) == 0 || string(body) == "-" ||
			bytes.HasSuffix(body, []byte("--")) || bytes.HasSuffix(body, []byte("--!")) {
			return
		}
	}
}

func (s *scanner) skipCDATA() {
	_, rest, _ := bytes.Cut(s.page[s.pos:], []byte("]]>"))
	s.pos = len(s.page) - len(rest)
}

func (s *scanner) readName() []byte {
	start := s.pos
	s.pos = until(s.page, s.pos, space|slash|closer)
	return s.page[start:s.pos]
}

// lookup is atom.Lookup for a name in any letter case.
func lookup(name []byte) atom.Atom {
	if string(name) == "a" {
		return atom.A
	}
	var lower [len("blockquote")]byte // No name that matters here is longer.
	if len(name) > len(lower) {
		return 0
	}
	for i, c := range name {
		if isLetter(c) {
			c |= 0x20
		}
		lower[i] = c
	}
	return atom.Lookup(lower[:len(name)])
}

func (s *scanner) endTag() {
	s.pos++
	name := s.readName()
	if s.skipAttributes() && (s.foreign > 0 || s.templates > 0) {
		s.end(lookup(name))
	}
}

// mayMatter rules out most tags by the first letter and the length of their name.
func mayMatter(name []byte) bool {
	switch n := len(name); name[0] | 0x20 {
	case 'a':
		return n == len("a") || n == len("area")
	case 'b', 'm':
		return n == len("base") // Meta and math are as long.
	case 's':
		return n == len("svg") || n == len("style") || n == len("script")
	case 'f', 'i', 'n', 'p', 't':
		return n >= len("frame") // This covers iframe, noembed, noframes, plaintext, title, template and textarea.
	case 'x':
		return n == len("xmp")
	}
	return false
}

func (s *scanner) startTag() {
	start := s.pos - len("<")
	name := s.readName()
	if !s.Assets && !mayMatter(name) {
		s.skipAttributes()
		return
	}
	t := &s.tag
	t.name, t.attrs = lookup(name), t.attrs[:0]
	t.likeImage = t.name == 0 && isLikeImage(name)
	if !s.readAttributes(s.needsAttributes(t.name)) {
		return
	}
	t.selfClosing = s.page[s.pos-len("/>")] == '/'
	s.cleanAttributes(s.page[start:s.pos])
	s.start(t)
	if s.opensRawText(t) {
		s.skipRawText(name)
	}
}

// skipAttributes is readAttributes(false), inlined for a tag that has none.
func (s *scanner) skipAttributes() bool {
	if s.pos < len(s.page) && s.page[s.pos] == '>' {
		s.pos++
		return true
	}
	return s.readAttributes(false)
}

// readAttributes moves past the end of the tag, or reports that it has none.
func (s *scanner) readAttributes(keep bool) bool {
	page, i := s.page, s.pos
	for {
		if i = skipSpace(page, i); i >= len(page) {
			s.pos = len(page)
			return false
		}
		if page[i] == '>' {
			s.pos = i + 1
			return true
		}
		if page[i] == '/' {
			i++
			continue
		}
		keyEnd := until(page, i+1, space|slash|closer|equals)
		a := attribute{key: page[i:keyEnd]}
		if i = skipSpace(page, keyEnd); i < len(page) && page[i] == '=' {
			a.value, i = readValue(page, skipSpace(page, i+1))
		}
		if keep {
			s.tag.attrs = append(s.tag.attrs, a)
		}
	}
}

func readValue(page []byte, i int) (value []byte, next int) {
	if i < len(page) && (page[i] == '"' || page[i] == '\'') {
		n := bytes.IndexByte(page[i+1:], page[i])
		if n < 0 {
			return nil, len(page)
		}
		return page[i+1 : i+1+n], i + n + 2
	}
	end := until(page, i, space|closer)
	return page[i:end], end
}

// cleanAttributes unescapes the attributes just read from source. For anything
// out of the ordinary it has the tokenizer read that one tag.
func (s *scanner) cleanAttributes(source []byte) {
	isPlain := !s.hasControls && bytes.IndexByte(source, '&') < 0
	for i := range s.tag.attrs {
		a := &s.tag.attrs[i]
		if string(a.key) == "title" || string(a.key) == "class" {
			continue // These are often long or escaped, and we never look at them.
		}
		ok := isPlain
		if !ok {
			a.value, ok = unescape(a.value)
		}
		if !ok || hasUpper(a.key) {
			z := html.NewTokenizer(bytes.NewReader(source))
			z.Next()
			readTag(z, &s.tag)
			s.handedOver += len(source)
			return
		}
	}
}

// unescape knows the ampersands that URLs are written with: "&amp;", "&#64;"
// and the bare one of "&name=".
func unescape(value []byte) (out []byte, ok bool) {
	for {
		i := until(value, 0, special)
		if i == len(value) && out == nil {
			return value, true
		}
		if out = append(out, value[:i]...); i == len(value) {
			return out, true
		}
		end := i + 1
		for end < len(value) && (isLetter(value[end]) || '0' <= value[end] && value[end] <= '9' || end == i+1 && value[end] == '#') {
			end++
		}
		if value[i] != '&' || end == len(value) {
			return nil, false
		}
		switch entity := value[i : end+1]; {
		case string(entity) == "&amp;":
			out = append(out, '&')
		case entity[1] == '#' && value[end] == ';':
			out = append(out, html.UnescapeString(string(entity))...)
		case entity[1] != '#' && value[end] == '=':
			out = append(out, entity...)
		default:
			return nil, false
		}
		value = value[end+1:]
	}
}

func hasUpper(b []byte) bool {
	for _, c := range b {
		if 'A' <= c && c <= 'Z' {
			return true
		}
	}
	return false
}

// skipRawText moves to the end tag with this name.
func (s *scanner) skipRawText(name []byte) {
	start := s.pos
	for s.skipTo('<'); s.pos < len(s.page); s.skipTo('<') {
		rest := s.page[s.pos+1:]
		if len(rest) > 0 && rest[0] == '/' && startsWithName(rest[1:], name) && s.tag.name != atom.Plaintext {
			break
		}
		// After "<!--" and "<script", the next "</script>" may not end a script.
		if s.tag.name == atom.Script && startsWithName(rest, name) {
			z := html.NewTokenizer(io.MultiReader(strings.NewReader("<script>"), bytes.NewReader(s.page[start:])))
			z.Next() // This is the start tag,
			z.Next() // and this is the text.
			s.pos = start + len(z.Raw())
			s.handedOver += s.pos - start
			break
		}
		s.pos++
	}
	s.rawText(s.tag.name, s.page[start:s.pos])
}

// startsWithName reports whether b starts with the whole name of a tag, in any letter case.
func startsWithName(b, name []byte) bool {
	n := len(name)
	return len(b) > n && class[b[n]]&(space|slash|closer) != 0 && bytes.EqualFold(b[:n], name)
}
