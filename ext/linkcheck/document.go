package linkcheck

import (
	"bytes"
	"hash/maphash"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// A document is what one body holds that matters to a check.
type document struct {
	url    string
	format text.Format

	references []reference
	base       string // The href of the first base element.
	hasBase    bool
	anchors    []uint64 // The sorted hashes of the names that a fragment can lead to.
}

// A reference is a URL as a page wrote it.
type reference struct {
	text string
	line int
	kind links.Kind
}

// readDocument reads a page. loadedAs matters only if the page is neither HTML nor CSS.
func readDocument(page *crawler.Page, loadedAs links.Kind, seed maphash.Seed) *document {
	d := &document{url: page.URL, format: links.Detect(page.Header, page.Body)}
	body := d.format.Decode(page.Body)
	switch {
	case d.format.Kind.IsHTML():
		d.add(links.InRefreshHeader(page.Header), 0)
		d.readHTML(body, seed)
	case d.format.Kind == text.CSS:
		d.add(links.File(text.CSS, body), 1)
	case loadedAs == links.Module:
		d.add(links.File(text.JavaScript, body), 1)
	case loadedAs == links.Manifest:
		d.add(links.Passage{Text: body, Syntax: links.ManifestJSON}, 1)
	}
	return d
}

// add adds the references of a passage that starts on the given line.
func (d *document) add(p links.Passage, line int) {
	lines := lineCounter{text: p.Text, line: line}
	for ref := range p.Refs() {
		written := string(bytes.Trim(ref.URL, " \t\n\f\r"))
		switch ref.Kind {
		case links.Service: // A GET would not show whether it works.
		case links.BaseURL:
			if !d.hasBase {
				d.base = written
				d.hasBase = true
			}
		default:
			d.references = append(d.references, reference{written, lines.at(ref.Start), ref.Kind})
		}
	}
}

// resolver returns what the document's references are resolved against.
func (d *document) resolver() weburl.Base {
	base := weburl.NewBase(d.url, d.format.QueryEncoding())
	if d.hasBase {
		return base.Rebase(withScheme(d.base, d.url))
	}
	return base
}

// A lineCounter turns offsets, which must not decrease, into line numbers. It counts
// from the offset that it was last asked about, so it reads its text once.
type lineCounter struct {
	text         []byte
	offset, line int
}

// at counts as HTML does: a line ends with LF, CRLF or CR.
func (c *lineCounter) at(offset int) int {
	if offset == c.offset {
		return c.line
	}
	passed := c.text[c.offset:offset]
	c.offset = offset
	c.line += bytes.Count(passed, []byte("\n"))
	if returns := bytes.Count(passed, []byte("\r")); returns > 0 {
		c.line += returns - bytes.Count(passed, []byte("\r\n"))
	}
	return c.line
}
