// Package text tells what a body holds and turns it into UTF-8.
package text

import (
	"bytes"
	"encoding/binary"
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
	JavaScript
)

// KindOf classifies a body by its Content-Type. Text with none is HTML.
func KindOf(contentType string, body []byte) Kind {
	switch mediaType := MediaType(contentType); {
	case mediaType == "text/html":
		return HTML
	case mediaType == "application/xhtml+xml":
		return XHTML
	case mediaType == "text/css":
		return CSS
	case strings.HasSuffix(mediaType, "javascript"), strings.HasSuffix(mediaType, "ecmascript"):
		return JavaScript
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

// Detect returns the format of a body. Its encoding comes from a byte order mark,
// or else the Content-Type, or else its own declaration. With none of these, HTML
// gets the verdict of x/net's charset package, and other text is UTF-8.
func Detect(contentType string, body []byte) Format {
	f := Format{Kind: KindOf(contentType, body)}
	// A mark overrules any label, and the library knows the marks.
	if hasMark := len(body) > 0 && body[0] >= 0xEF; hasMark {
		if enc, name, certain := charset.DetermineEncoding(body, ""); certain {
			f.encoding, f.name = enc, name
		}
	}
	if _, label := parseContentType(contentType); f.encoding == nil && label != "" {
		f.encoding, f.name = charset.Lookup(label)
	}
	if f.encoding == nil {
		f.encoding, f.name = declared(f.Kind, body)
	}
	if f.encoding == nil && f.Kind == HTML {
		f.encoding, f.name, _ = charset.DetermineEncoding(body, "")
	}
	if f.encoding == nil || f.name == "utf-8" {
		f.encoding, f.name = unicode.UTF8, "utf-8"
	}
	return f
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
	var all uint64
	for ; len(b) >= 8; b = b[8:] { // Eight bytes at a time are several times quicker.
		all |= binary.LittleEndian.Uint64(b)
	}
	for _, c := range b {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}
