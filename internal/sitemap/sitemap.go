// Package sitemap reads sitemaps: XML lists, XML indexes and plain text, each
// with or without gzip. It goes by content, since names and types often lie.
package sitemap

import (
	"bytes"
	"compress/gzip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/text"
)

const (
	// MaxBytes is the protocol's limit on the uncompressed size.
	MaxBytes = 50 << 20
	// MaxNesting is how many indexes may stand above a sitemap.
	MaxNesting = 3
)

// Why a sitemap is not read.
var (
	ErrNotSitemap = errors.New("not a sitemap: neither <urlset>, <sitemapindex> nor a list of URLs")
	ErrTooDeep    = fmt.Errorf("sitemap indexes are nested more than %d deep", MaxNesting)
)

// A Sitemap lists references to pages or, if it is an index, to sitemaps.
type Sitemap struct {
	Refs    []string
	IsIndex bool
}

// Parse reads a sitemap. With an error it returns what came before the fault.
func Parse(body []byte) (Sitemap, error) {
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = httpget.ReadAll(unzipped, -1, MaxBytes)
		}
		if err != nil {
			return Sitemap{}, fmt.Errorf("unzipping sitemap: %w", err)
		}
	}
	body = bytes.TrimSpace(text.Detect("text/xml", body).Decode(body))
	if bytes.HasPrefix(body, []byte("<")) {
		return parseXML(body)
	}
	return parseLines(string(body))
}

func parseLines(body string) (s Sitemap, err error) {
	for line := range strings.FieldsFuncSeq(body, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if scheme, _, _ := strings.Cut(line, "://"); strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https") {
			s.Refs = append(s.Refs, strings.Clone(line))
		}
	}
	if len(s.Refs) == 0 && body != "" {
		return s, ErrNotSitemap
	}
	return s, nil
}

func parseXML(body []byte) (s Sitemap, err error) {
	d := xml.NewDecoder(bytes.NewReader(body))
	// Sitemaps are often written with a bare "&" in their URLs.
	d.Strict = false
	// The text is UTF-8 by now, whatever it declares.
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }

	const locDepth = 3 // <urlset><url><loc>; an image's or a video's loc is deeper
	var (
		depth int
		inLoc bool
		loc   []byte
	)
	for {
		token, err := d.RawToken()
		if err != nil && depth == 0 {
			return s, ErrNotSitemap
		} else if err != nil {
			return s, fmt.Errorf("sitemap is malformed or cut short: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := strings.ToLower(token.Name.Local)
			if depth++; depth == 1 {
				if s.IsIndex = name == "sitemapindex"; !s.IsIndex && name != "urlset" {
					return s, ErrNotSitemap
				}
			}
			inLoc, loc = depth == locDepth && name == "loc", loc[:0]
		case xml.CharData:
			if inLoc {
				loc = append(loc, token...)
			}
		case xml.EndElement:
			if ref := bytes.TrimSpace(loc); inLoc && len(ref) > 0 {
				s.Refs = append(s.Refs, string(ref))
			}
			inLoc = false
			if depth--; depth == 0 {
				return s, nil
			} else if depth < 0 {
				return s, ErrNotSitemap
			}
		}
	}
}
