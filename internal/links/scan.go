package links

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A selection says which tags a scan yields.
type selection bool

const (
	everyTag selection = true
	linkTags selection = false // At least the tags and attributes that bear on which links a crawl follows.
)

// scan finds the same tags as x/net's tokenizer, to which a fuzz test holds it. Unlike
// that, it says where an attribute stands, and it is many times faster: it copies
// nothing, and can jump over the tags that are not wanted.
func scan(page Source, wanted selection) iter.Seq[*Tag] {
	return func(yield func(*Tag) bool) {
		s := scanner{nesting: newNesting(page), page: page.Text, wanted: wanted, stop: -1}
		s.tag.Attrs = make([]Attr, 0, 8)
		for s.next() {
			if !yield(&s.tag) {
				return
			}
		}
	}
}

type scanner struct {
	nesting
	page   []byte
	wanted selection
	pos    int
	stop   int // The latest result of nextStop.
	tag    Tag
}

// next reads the next wanted tag into s.tag. It returns false at the end of the page.
func (s *scanner) next() bool {
	for {
		if s.wanted == linkTags && s.pos > s.stop && !s.awaitsEndTag() {
			s.stop = nextStop(s.page, s.pos)
			if endsOutsideTags(s.page[s.pos:s.stop]) { // Otherwise we walk there tag by tag.
				s.pos = s.stop
			}
		}
		// Tags mostly follow each other at once, too close for IndexByte to pay.
		if s.pos >= len(s.page) || s.page[s.pos] != '<' {
			s.skipTo('<')
		}
		if s.pos+2 >= len(s.page) {
			return false
		}
		s.pos++
		rest := s.page[s.pos:]
		switch {
		case isLetter(rest[0]):
			if s.startTag() {
				return true
			}
		case rest[0] == '/' && isLetter(rest[1]):
			s.endTag()
		case bytes.HasPrefix(rest, []byte("!--")):
			s.skipComment()
		case s.isXML() && bytes.HasPrefix(rest, []byte("![CDATA[")):
			s.skipCDATA()
		case rest[0] == '/', rest[0] == '!', rest[0] == '?':
			s.skipTo('>')
		}
	}
}

// Classes of byte within a tag.
const (
	space = 1 << iota
	slash
	closer
	equals
	upper
	special // In a value, such a byte may stand for something else.
)

var class = func() [256]uint8 {
	table := [256]uint8{
		' ': space, '\t': space, '\n': space, '\f': space, '\r': space | special,
		'/': slash, '>': closer, '=': equals, '&': special, 0: special,
	}
	for c := 'A'; c <= 'Z'; c++ {
		table[c] = upper
	}
	return table
}()

func isLetter(c byte) bool { return (c|0x20)-'a' <= 'z'-'a' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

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
		isEmpty := len(body) == 0 || string(body) == "-" // These are <!--> and <!--->.
		isClosed := bytes.HasSuffix(body, []byte("--")) || bytes.HasSuffix(body, []byte("--!"))
		if isEmpty || isClosed || s.pos == len(s.page) {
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

// lower returns name with its ASCII letters in lower case. It makes a copy only if it must.
func lower(name []byte) []byte {
	if !slices.ContainsFunc(name, isUpper) {
		return name
	}
	name = slices.Clone(name)
	for i, c := range name {
		if isUpper(c) {
			name[i] += 'a' - 'A'
		}
	}
	return name
}

// lookup returns the Name of a Tag that is written so.
func lookup(name []byte) atom.Atom {
	if string(name) == "a" {
		return atom.A
	}
	name = lower(name)
	if string(name) == "use" || string(name) == "feimage" {
		return atom.Image
	}
	return atom.Lookup(name)
}

func (s *scanner) endTag() {
	s.pos++
	name := s.readName()
	if s.skipAttributes() && s.awaitsEndTag() {
		s.close(lookup(name))
	}
}

// startTag reads a start tag, and any text that belongs to it. It reports whether the
// tag is whole and wanted.
func (s *scanner) startTag() bool {
	t := &s.tag
	t.Start = s.pos - len("<")
	name := s.readName()
	if s.wanted == linkTags && !mayBearOnLinks(name) {
		s.skipAttributes()
		return false
	}
	t.Name = lookup(name)
	t.Attrs = t.Attrs[:0]
	t.SelfClosing = false
	keep := s.wanted == everyTag || t.is(atom.A, atom.Area, atom.Iframe, atom.Frame, atom.Base, atom.Meta, atom.Template)
	if !s.readAttributes(keep) {
		return false
	}
	if len(t.Attrs) > 1 {
		t.Attrs = withoutRepeats(t.Attrs)
	}
	t.End = s.pos
	s.open(t)
	if t.HasText {
		s.skipText(name)
	}
	t.Text = s.page[t.End:s.pos]
	return true
}

// skipAttributes is readAttributes(false), inlined for a tag that has none.
func (s *scanner) skipAttributes() bool {
	if s.pos < len(s.page) && s.page[s.pos] == '>' {
		s.pos++
		return true
	}
	return s.readAttributes(false)
}

// readAttributes moves past the end of the tag, or reports that it has none. If keep is
// set, it adds the attributes to s.tag.
func (s *scanner) readAttributes(keep bool) bool {
	page := s.page
	for i := skipSpace(page, s.pos); i < len(page); i = skipSpace(page, i) {
		if page[i] == '>' {
			s.pos = i + 1
			return true
		}
		if page[i] == '/' {
			i++
			s.tag.SelfClosing = i < len(page) && page[i] == '>'
			continue
		}
		key, classes := readKey(page, i)
		i = skipSpace(page, i+len(key))
		start := i
		var raw []byte
		if i < len(page) && page[i] == '=' {
			start = skipSpace(page, i+1)
			raw, i = readValue(page, start)
		}
		// Most links have these two, and no crawl looks at them.
		isIgnored := s.wanted == linkTags && (string(key) == "class" || string(key) == "title")
		if !keep || isIgnored {
			continue
		}
		if classes&upper != 0 {
			key = lower(key)
		}
		s.tag.Attrs = append(s.tag.Attrs, Attr{Key: key, Start: start, raw: raw})
	}
	s.pos = len(page)
	return false
}

// readKey returns the name of the attribute that starts at i, and the classes of its bytes.
func readKey(page []byte, i int) (key []byte, classes uint8) {
	classes = class[page[i]]
	end := i + 1 // The first byte belongs to the name, even if it is "=".
	for ; end < len(page) && class[page[end]]&(space|slash|closer|equals) == 0; end++ {
		classes |= class[page[end]]
	}
	return page[i:end], classes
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

// withoutRepeats keeps the first attribute of each name.
func withoutRepeats(attrs []Attr) []Attr {
	// Comparing each pair is quickest for the few of a usual tag. For thousands it
	// would take quadratic time.
	const few = 16
	if len(attrs) <= few && !hasRepeat(attrs) {
		return attrs
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(attrs, func(a Attr) bool {
		isRepeat := seen[string(a.Key)]
		seen[string(a.Key)] = true
		return isRepeat
	})
}

func hasRepeat(attrs []Attr) bool {
	for i := range attrs {
		for j := range i {
			if bytes.Equal(attrs[i].Key, attrs[j].Key) {
				return true
			}
		}
	}
	return false
}

// skipText moves to the end tag of the element that was just opened, whose content is
// text however much it looks like tags.
func (s *scanner) skipText(name []byte) {
	if s.tag.Name == atom.Plaintext { // Nothing ends it.
		s.pos = len(s.page)
		return
	}
	start := s.pos
	for s.skipTo('<'); s.pos < len(s.page); s.skipTo('<') {
		rest := s.page[s.pos+1:]
		if len(rest) > 0 && rest[0] == '/' && startsWithName(rest[1:], name) {
			return
		}
		// After "<!--" and "<script", the next "</script>" may not end a script. That
		// is rare, so the tokenizer decides.
		if s.tag.Name == atom.Script && startsWithName(rest, name) {
			z := html.NewTokenizer(io.MultiReader(strings.NewReader("<script>"), bytes.NewReader(s.page[start:])))
			z.Next() // This is the start tag,
			z.Next() // and this is the text.
			s.pos = start + len(z.Raw())
			return
		}
		s.pos++
	}
}

// startsWithName reports whether b starts with the whole name of a tag, in any letter case.
func startsWithName(b, name []byte) bool {
	n := len(name)
	return len(b) > n && class[b[n]]&(space|slash|closer) != 0 && bytes.EqualFold(b[:n], name)
}
