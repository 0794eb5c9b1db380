package linkcheck

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// A document is what one body holds that matters to a check.
type document struct {
	url    string
	format text.Format
	text   []byte // The body as UTF-8.
	lines  lineCounter

	references []reference
	base       string // The href of the first base element.
	hasBase    bool
	err        error // It says why some references may be missing.

	seed    maphash.Seed
	anchors []uint64 // The hashes of the names that a fragment can lead to.
}

// A reference is a URL as a page wrote it.
type reference struct {
	text string
	line int
	use  use

	resolved bool // The text is a URL already, in the crawler's spelling.
}

// A use is what a page does with a URL.
type use uint8

const (
	asLink     use = iota // A reader can go there. Its fragment is checked.
	asRefresh             // The page sends its reader there. Its fragment is checked.
	asFile                // It may be a page, but its fragment is not an anchor.
	asAsset               // The page loads it in order to be shown.
	asModule              // It is a script whose imports are checked.
	asManifest            // It is a web app manifest, whose icons are checked.
)

// readDocument reads a page. use matters only if the page is neither HTML nor CSS.
func readDocument(page *crawler.Page, use use, seed maphash.Seed) *document {
	d := &document{url: page.URL, format: text.Detect(text.ContentType(page.Header), page.Body), seed: seed}
	d.text = d.format.Decode(page.Body)
	d.lines = lineCounter{text: d.text, line: 1}
	switch kind := d.format.Kind; {
	case kind.IsHTML():
		d.add(links.RefreshURL(page.Header.Get("Refresh")), 0, asRefresh)
		d.readHTML(kind == text.XHTML)
	case kind == text.CSS:
		d.readCSS(0, len(d.text))
	case use == asModule:
		d.readModule(0, len(d.text))
	case use == asManifest:
		d.readManifest()
	}
	return d
}

// resolver returns what the document's references are resolved against.
func (d *document) resolver() weburl.Base {
	base := weburl.NewBase(d.url, d.format.QueryEncoding())
	if d.hasBase {
		return base.Rebase(withScheme(d.base, d.url))
	}
	return base
}

func (d *document) add(ref string, line int, use use) {
	// Only a link may be empty, and then it leads to the base. An asset that is only
	// a fragment is a part of the same file, such as a gradient.
	ref = strings.Trim(ref, htmlSpace)
	if use == asLink || ref != "" && (ref[0] != '#' || use == asRefresh) {
		d.references = append(d.references, reference{text: ref, line: line, use: use})
	}
}

func (d *document) addAnchor(name []byte) { d.anchors = append(d.anchors, maphash.Bytes(d.seed, name)) }

// sortedAnchors returns the anchors in as little memory as they need.
func (d *document) sortedAnchors() []uint64 {
	slices.Sort(d.anchors)
	return slices.Clone(slices.Compact(d.anchors))
}

func (d *document) readCSS(start, end int) {
	for ref := range links.CSSRefs(d.text[start:end]) {
		d.add(ref.URL, d.lines.at(start+ref.Start), asAsset)
	}
}

// readModule adds the static imports of a script. Package links gives only their
// URLs, so the line is the first that holds the file's name and a closing quote.
func (d *document) readModule(start, end int) {
	base, err := d.resolver().Resolve("")
	if err != nil {
		return
	}
	script := links.Source{URL: base, Format: text.Detect("text/javascript", nil), Text: d.text[start:end]}
	imports, _, err := links.Extract(context.Background(), script, links.Options{Assets: true})
	d.err = cmp.Or(d.err, err)
	for _, imported := range imports {
		u, line := imported.URL, 0
		for _, quote := range []string{`"`, `'`} {
			if i := bytes.Index(d.text[start:end], []byte("/"+path.Base(u)+quote)); i >= 0 && line == 0 {
				line = d.lines.at(start + i)
			}
		}
		d.references = append(d.references, reference{text: u, line: line, use: asModule, resolved: true})
	}
}

// readManifest adds the pages and images that a web app manifest names.
func (d *document) readManifest() {
	type images []struct{ Src string }
	var manifest struct {
		StartURL           string `json:"start_url"`
		Icons, Screenshots images
	}
	if json.Unmarshal(d.text, &manifest) != nil {
		return // A browser ignores a broken manifest too.
	}
	d.add(manifest.StartURL, d.lineOf(`"start_url"`), asFile)
	for _, image := range append(manifest.Icons, manifest.Screenshots...) {
		d.add(image.Src, d.lineOf(`"`+image.Src+`"`), asAsset)
	}
}

// lineOf returns the first line that holds s, or 0.
func (d *document) lineOf(s string) int {
	if i := bytes.Index(d.text, []byte(s)); i >= 0 {
		return d.lines.at(i)
	}
	return 0
}

// A lineCounter turns offsets into line numbers. It counts from the offset that it
// was last asked about, so a walk through a text reads that text once.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	if offset >= c.offset {
		c.line += lineBreaks(c.text[c.offset:offset])
	} else {
		c.line -= lineBreaks(c.text[offset:c.offset])
	}
	c.offset = offset
	return c.line
}

// lineBreaks counts as HTML does: a line ends with LF, CRLF or CR.
func lineBreaks(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return n
}
