// Package text tells what a body holds and turns it into UTF-8.
package text

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Kind is a family of media types that the crawler treats alike.
type Kind int

// The kinds of body.
const (
	Binary Kind = iota
	Plain
	XML
	CSS
	HTML
	XHTML
)

// KindOf classifies a body by its Content-Type. Text with none is HTML.
func KindOf(contentType string, body []byte) Kind {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch mediaType = strings.ToLower(strings.TrimSpace(mediaType)); {
	case mediaType == "text/html":
		return HTML
	case mediaType == "application/xhtml+xml":
		return XHTML
	case mediaType == "text/css":
		return CSS
	case strings.HasSuffix(mediaType, "xml"):
		return XML
	case strings.HasPrefix(mediaType, "text/"):
		return Plain
	case !strings.HasPrefix(http.DetectContentType(body), "text/"):
		return Binary
	case mediaType == "":
		return HTML
	}
	return Plain
}

// IsHTML reports whether k is HTML in either syntax.
func (k Kind) IsHTML() bool { return k == HTML || k == XHTML }

// A Format is a body's kind and character encoding.
type Format struct {
	Kind     Kind
	encoding encoding.Encoding
	name     string
}

// Detect returns the format of a body. For HTML the verdict of x/net's charset
// package stands; other text is UTF-8 unless it declares otherwise.
func Detect(contentType string, body []byte) Format {
	f := Format{Kind: KindOf(contentType, body)}
	var declared bool
	f.encoding, f.name, declared = charset.DetermineEncoding(body, contentType)
	if !declared && f.Kind != HTML {
		f.encoding, f.name = charset.Lookup(xmlEncoding(body))
		if strings.HasPrefix(f.name, "utf-16") { // it would not have been legible
			f.encoding = nil
		}
	}
	if f.encoding == nil || f.name == "utf-8" {
		f.encoding, f.name = unicode.UTF8, "utf-8"
	}
	return f
}

// xmlEncoding returns the label in an XML declaration that starts body, if any.
func xmlEncoding(body []byte) (label string) {
	if !bytes.HasPrefix(body, []byte("<?xml")) {
		return ""
	}
	d := xml.NewDecoder(bytes.NewReader(body[:min(len(body), 1024)]))
	d.CharsetReader = func(l string, r io.Reader) (io.Reader, error) {
		label = l
		return r, nil
	}
	if _, err := d.RawToken(); err != nil {
		return ""
	}
	return label
}

// Decode returns body as UTF-8 with no byte order mark. It returns the same
// memory where that is already so.
func (f Format) Decode(body []byte) []byte {
	if f.name == "utf-8" && utf8.Valid(body) {
		return bytes.TrimPrefix(body, []byte("\uFEFF"))
	}
	if f.extendsASCII() && isASCII(body) {
		return body
	}
	return bytes.ToValidUTF8(Decode(body, f.encoding), []byte("\uFFFD")) // Decode checks nothing after a UTF-8 mark.
}

// Decode turns text in enc into UTF-8. A byte order mark overrules enc, and is
// removed. This is the one place where the module turns bytes into text.
func Decode(body []byte, enc encoding.Encoding) []byte {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(enc.NewDecoder()), body)
	if err != nil {
		// The decoders replace what they cannot read, so the last character was cut off.
		decoded = utf8.AppendRune(decoded, utf8.RuneError)
	}
	return decoded
}

// QueryEncoding returns the encoding of the queries in a page's links, or nil
// for UTF-8.
func (f Format) QueryEncoding() encoding.Encoding {
	if f.name == "utf-8" || strings.HasPrefix(f.name, "utf-16") {
		return nil
	}
	return f.encoding
}

func (f Format) extendsASCII() bool {
	return !strings.HasPrefix(f.name, "utf-16") && f.name != "iso-2022-jp" && f.name != "replacement"
}

func isASCII(b []byte) bool {
	var all byte
	for _, c := range b {
		all |= c
	}
	return all < utf8.RuneSelf
}
