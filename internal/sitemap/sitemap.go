// Package sitemap reads sitemaps: XML lists and indexes, RSS and Atom feeds, and
// plain text, each with or without gzip. It goes by content, because names and
// types are often wrong.
//
// It forgives faults that lose no entry, such as a bare "&", a stray end tag or text
// around the XML. Broken XML, an entry with no URL and damaged gzip data are errors.
package sitemap

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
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
	ErrNotSitemap = errors.New("not a sitemap: neither <urlset>, <sitemapindex>, a feed nor a list of URLs")
	ErrTooDeep    = fmt.Errorf("sitemap indexes are nested more than %d deep", MaxNesting)
)

// A Sitemap lists pages or, if it is an index, sitemaps.
type Sitemap struct {
	Entries []Entry
	IsIndex bool
}

const gzipMagic = "\x1f\x8b"

// Parse reads a sitemap. If any entry may be lost, it returns an error together
// with the entries that it could read.
func Parse(body []byte) (Sitemap, error) {
	var unread error
	if bytes.HasPrefix(body, []byte(gzipMagic)) {
		zipped := &gzipMembers{rest: bytes.NewBuffer(body)}
		var err error
		body, err = httpget.ReadAll(zipped, -1, MaxBytes)
		if err != nil {
			return Sitemap{}, fmt.Errorf("unzipping sitemap: %w", err)
		}
		if extra := bytes.Trim(zipped.rest.Bytes(), " \t\r\n\x00"); len(extra) > 0 {
			unread = fmt.Errorf("sitemap has %d bytes after its gzip data, so entries may be lost", len(extra))
		}
	}
	s, err := parseText(decode(body))
	return s, cmp.Or(err, unread)
}

func decode(body []byte) []byte {
	body = bytes.TrimLeft(body, " \t\r\n") // A blank line would hide the XML declaration.
	return bytes.TrimSpace(text.Detect("text/xml", body, nil).Decode(body))
}

func parseText(body []byte) (Sitemap, error) {
	if r, rest, ok := openXML(body); ok {
		return r.read(rest)
	}
	// A server's warning may stand before the XML.
	for _, root := range []string{"<urlset", "<sitemapindex"} {
		if i := bytes.Index(body, []byte(root)); i > 0 {
			if r, rest, ok := openXML(body[i:]); ok {
				return r.read(rest)
			}
		}
	}
	if bytes.HasPrefix(body, []byte("<")) {
		return Sitemap{}, ErrNotSitemap
	}
	return parseLines(body)
}

func parseLines(body []byte) (s Sitemap, err error) {
	for line := range bytes.FieldsFuncSeq(body, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line := string(bytes.TrimSpace(line))
		switch {
		case line == "" || line[0] == '#':
		case isURL(line):
			s.Entries = append(s.Entries, Entry{Ref: line})
		case err == nil: // Only the first fault is reported.
			err = fmt.Errorf("sitemap has a line that is not an http or https URL: %.100q", line)
		}
	}
	if len(s.Entries) == 0 && len(body) > 0 {
		return s, ErrNotSitemap
	}
	return s, err
}

func isURL(s string) bool {
	scheme, _, ok := strings.Cut(s, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// Is reports whether body is a sitemap or a feed, and not a page. It is stricter
// than Parse, and looks at only the first 16 KiB, after unzipping.
func Is(body []byte) bool {
	const headBytes = 16 << 10
	if bytes.HasPrefix(body, []byte(gzipMagic)) {
		// Damage after the start does not change the answer, and Parse reports it.
		body, _ = io.ReadAll(io.LimitReader(&gzipMembers{rest: bytes.NewBuffer(body)}, headBytes+1))
	}
	head := decode(body[:min(len(body), headBytes)])
	if _, _, ok := openXML(head); ok {
		return true
	}
	if len(body) > headBytes { // The last line may be cut.
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	s, err := parseLines(head)
	isProse := func(line Entry) bool { return strings.ContainsAny(line.Ref, " \t<") }
	return err == nil && len(s.Entries) > 0 && !slices.ContainsFunc(s.Entries, isProse)
}

// gzipMembers unzips one gzip stream after another, and leaves whatever follows
// them in rest. A gzip.Reader alone would fail there, even on a newline.
type gzipMembers struct {
	rest   *bytes.Buffer
	member gzip.Reader
	open   bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	if !g.open {
		if !bytes.HasPrefix(g.rest.Bytes(), []byte(gzipMagic)) {
			return 0, io.EOF
		}
		if err := g.member.Reset(g.rest); err != nil {
			return 0, err
		}
		g.member.Multistream(false)
	}
	n, err := g.member.Read(p)
	g.open = !errors.Is(err, io.EOF)
	if !g.open {
		return n, nil
	}
	return n, err
}
