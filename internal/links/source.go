package links

import (
	"bytes"
	"iter"
	"net/http"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/text"
)

// A Source is a fetched page.
type Source struct {
	URL    string // It is in the spelling of package weburl.
	Header http.Header
	Format text.Format
	Text   []byte // The body as UTF-8.
}

// NewSource decodes a response.
func NewSource(url string, header http.Header, body []byte) Source {
	format := Detect(header, body)
	return Source{URL: url, Header: header, Format: format, Text: format.Decode(body)}
}

// Detect returns the format of a response, as [text.Detect] chooses it.
func Detect(header http.Header, body []byte) text.Format {
	return text.Detect(text.ContentType(header), body, metaLabels(body))
}

// metaLabels yields the encodings that a page's meta elements name. Package charset
// looks only at the first 1,024 bytes, but browsers obey a later declaration too.
func metaLabels(page []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !mentionsCharset(page) { // Otherwise a page with no declaration would be scanned twice.
			return
		}
		// The page is not decoded yet, but tags are ASCII in any encoding that it could declare.
		for tag := range scan(Source{Format: text.Format{Kind: text.HTML}, Text: page}, linkTags) {
			if tag.Name == atom.Meta && !yield(charsetLabel(tag)) {
				return
			}
		}
	}
}

// mentionsCharset reports whether page has "charset=", in any letter case.
func mentionsCharset(page []byte) bool {
	word := []byte("charset")
	for before := range bytes.SplitSeq(page, []byte("=")) {
		before = bytes.TrimSpace(before)
		if len(before) >= len(word) && bytes.EqualFold(before[len(before)-len(word):], word) {
			return true
		}
	}
	return false
}

// charsetLabel returns the encoding that a meta element names, or "".
func charsetLabel(meta *Tag) string {
	label := meta.Get("charset")
	if label == "" && strings.EqualFold(meta.Get("http-equiv"), "content-type") {
		return text.LabelIn(meta.Get("content"))
	}
	return label
}
