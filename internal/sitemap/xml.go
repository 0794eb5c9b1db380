package sitemap

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
)

// A dialect says which elements of one XML format name pages.
type dialect struct {
	entry, link string
	isFeed      bool // An entry of a feed need not have a page.
}

// dialectOf returns the dialect of a document with this root element.
func dialectOf(root xml.StartElement) (dialect, bool) {
	switch strings.ToLower(root.Name.Local) {
	case "urlset":
		return dialect{"url", "loc", false}, true
	case "sitemapindex":
		return dialect{"sitemap", "loc", false}, true
	case "rss":
		return dialect{"item", "link", true}, true
	case "rdf": // RSS 1.0 shares this root with other formats.
		return dialect{"item", "link", true}, strings.Contains(attr(root, "xmlns"), "/rss/")
	case "feed":
		return dialect{"entry", "link", true}, true
	}
	return dialect{}, false
}

func attr(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if strings.EqualFold(a.Name.Local, name) {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

func newDecoder(body []byte) *xml.Decoder {
	d := xml.NewDecoder(bytes.NewReader(body))
	d.Strict = false // Sitemaps are often written with a bare "&" in their URLs.
	return d
}

// cutDeclaration removes <?xml ...?>. The decoder would refuse version 1.1, and
// the text is UTF-8 by now, whatever it declares.
func cutDeclaration(body []byte) []byte {
	if bytes.HasPrefix(body, []byte("<?xml")) {
		_, body, _ = bytes.Cut(body, []byte(">"))
	}
	return body
}

// openXML reads up to the root element, and reports whether it is one that we know.
func openXML(body []byte) (r *xmlReader, rest []byte, ok bool) {
	if !bytes.HasPrefix(body, []byte("<")) {
		return nil, nil, false
	}
	body = cutDeclaration(body)
	d := newDecoder(body)
	for {
		token, err := d.RawToken()
		if err != nil {
			return nil, nil, false
		}
		if root, isStart := token.(xml.StartElement); isStart {
			r = &xmlReader{root: root.Name.Local, prefix: root.Name.Space, base: attr(root, "base")}
			r.dialect, ok = dialectOf(root)
			r.closed = bytes.HasSuffix(body[:d.InputOffset()], []byte("/>"))
			return r, body[d.InputOffset():], ok
		}
	}
}

// An xmlReader collects entries by the names of tags. It does not count their
// depth, so a missing or stray end tag cannot hide the entries after it.
type xmlReader struct {
	dialect
	root, prefix, base string

	entries []Entry
	fault   error // It is the first sign that an entry may be lost.
	closed  bool  // The root element has ended, and no entry has started since.

	inEntry, hasLink bool
	first            int // The place in entries where those of this element begin.
	entryBase, guid  string
	lastMod          []byte
	skipping         string // The open element whose links are not the entry's own.
	reading          string // The open element whose text is a URL or a date.
	text             []byte
	details          details
}

// read collects the entries in what follows the root's start tag.
func (r *xmlReader) read(body []byte) (Sitemap, error) {
	for {
		offset, err := r.readUntilError(body)
		moreEntries := !r.closed || bytes.Contains(body[offset:], []byte("<"+r.entry))
		if errors.Is(err, io.EOF) || !moreEntries {
			break
		}
		// Go on after the fault, without the URL that it may have damaged.
		r.note(err)
		r.reading = ""
		skip := min(max(offset, 1), len(body))
		body = body[skip:]
	}
	if !r.closed {
		r.note(fmt.Errorf("it has no </%s>", r.root))
	}
	return Sitemap{Entries: r.entries, IsIndex: r.entry == "sitemap"}, r.fault
}

// readUntilError returns the decoder's first error, which is io.EOF at the end, and where it came.
func (r *xmlReader) readUntilError(body []byte) (offset int, _ error) {
	d := newDecoder(body)
	for {
		token, err := d.RawToken()
		switch token := token.(type) {
		case nil:
			return int(d.InputOffset()), err
		case xml.StartElement:
			r.start(token)
		case xml.EndElement:
			r.end(token.Name)
		case xml.CharData:
			if r.reading != "" {
				r.text = append(r.text, token...)
			} else {
				r.details.addText(token)
			}
		}
	}
}

func (r *xmlReader) note(fault error) {
	if r.fault == nil {
		r.fault = fmt.Errorf("sitemap is malformed or cut short, so entries may be lost: %w", fault)
	}
}

// ownName returns a name in lower case, or "" if it belongs to an extension, as image:loc does.
func (r *xmlReader) ownName(name xml.Name) string {
	hasOtherPrefix := name.Space != "" && name.Space != r.prefix
	if hasOtherPrefix && (r.isFeed || name.Space == "image" || name.Space == "video") {
		return ""
	}
	return strings.ToLower(name.Local)
}

func (r *xmlReader) start(e xml.StartElement) {
	if r.reading != "" {
		if r.reading != "lastmod" { // A damaged date loses no entry.
			r.note(fmt.Errorf("a <%s> holds a tag", r.reading))
		}
		r.endText()
	}
	name := r.ownName(e.Name)
	isDate := name == "lastmod" && r.inEntry
	isPermalink := name == "guid" && r.isFeed && !strings.EqualFold(attr(e, "isPermaLink"), "false")
	switch {
	case name == r.entry:
		r.endEntry()
		r.inEntry = true
		r.closed = false
		r.entryBase = attr(e, "base")
	case r.skipping != "":
	case name == "image" || name == "video" || name == "source" || name == "content" || name == "summary":
		r.skipping = name
	case !r.isFeed && (name == "url" || name == "sitemap"):
		r.note(errors.New("it mixes <url> and <sitemap>"))
		r.skipping = name
	case r.isFeed && !r.inEntry: // The feed's own link is not an entry.
	case name == r.link && attr(e, "href") != "":
		if rel := attr(e, "rel"); rel == "" || strings.EqualFold(rel, "alternate") {
			ref := resolve(attr(e, "base"), attr(e, "href"))
			ref = resolve(r.entryBase, ref)
			r.add(resolve(r.base, ref))
		}
	case name == r.link, isDate, isPermalink:
		r.reading = name
		r.text = r.text[:0]
	case r.inEntry:
		r.details.start(name, e)
	}
}

func (r *xmlReader) end(tag xml.Name) {
	r.details.end(tag)
	name := r.ownName(tag)
	switch {
	case name == "":
	case name == r.reading:
		r.endText()
	case name == r.skipping:
		r.skipping = ""
	case name == r.entry:
		r.endEntry()
	case strings.EqualFold(name, r.root):
		r.endEntry()
		r.closed = true
	}
}

func (r *xmlReader) endText() {
	ref := string(bytes.TrimSpace(r.text))
	switch {
	case r.reading == "guid":
		r.guid = ref
	case r.reading == "lastmod": // Two in one entry are joined, which makes a bad date.
		r.lastMod = append(r.lastMod, " "+ref...)
	case r.reading != "" && ref != "":
		r.add(ref)
	case r.reading == "loc":
		r.hasLink = true // An empty entry has nothing to lose.
	}
	r.reading = ""
}

func (r *xmlReader) endEntry() {
	r.endText()
	switch {
	case !r.inEntry || r.hasLink:
	case isURL(r.guid): // In RSS, an item with no link may have its URL as its id.
		r.add(r.guid)
	case !r.isFeed:
		r.note(fmt.Errorf("a <%s> has no <loc>", r.entry))
	}
	described := r.details.entry()
	described.LastMod = string(bytes.TrimSpace(r.lastMod))
	for i := r.first; i < len(r.entries); i++ {
		described.Ref = r.entries[i].Ref
		r.entries[i] = described
	}
	r.details = details{}
	r.inEntry = false
	r.hasLink = false
	r.first = len(r.entries)
	r.guid = ""
	r.lastMod = r.lastMod[:0]
	r.skipping = ""
}

func (r *xmlReader) add(ref string) {
	r.entries = append(r.entries, Entry{Ref: ref})
	r.hasLink = true
}

// resolve applies an xml:base, which Atom allows.
func resolve(base, ref string) string {
	const maxBase = 256 // A longer one, copied into every entry, could fill the memory.
	if base == "" || len(base) > maxBase {
		return ref
	}
	b, err := url.Parse(base)
	if err == nil {
		b, err = b.Parse(ref)
	}
	if err != nil {
		return ref
	}
	return cmp.Or(strings.TrimSpace(b.String()), ref)
}
