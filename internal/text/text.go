// Package text tells what a body holds and turns it into UTF-8.
package text

import (
	"bytes"
	"iter"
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
func KindOf(contentType string, body []byte) Kind { return kindOf(MediaType(contentType), body) }

func kindOf(mediaType string, body []byte) Kind {
	switch {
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
//
// metaLabels yields what the body's meta elements name, and is used only for HTML. Most
// callers want links.Detect, which knows how to read those.
func Detect(contentType string, body []byte, metaLabels iter.Seq[string]) Format {
	mediaType, label := parseContentType(contentType)
	kind := kindOf(mediaType, body)
	name := encodingName(label)
	if name == "" {
		name = declared(kind, body, metaLabels)
	}
	if name == "" && kind != HTML {
		name = "utf-8"
	}
	// The library puts a byte order mark before the name, and guesses if it has neither.
	enc, name, _ := charset.DetermineEncoding(body, "text/plain; charset="+name)
	if name == "utf-8" {
		enc = unicode.UTF8 // The library's guess of UTF-8 comes with a decoder that checks nothing.
	}
	return Format{Kind: kind, encoding: enc, name: name}
}

// Decode returns body as UTF-8 with no byte order mark. It returns the same
// memory if f is UTF-8 and the body needs no change.
func (f Format) Decode(body []byte) []byte {
	if f.name != "utf-8" {
		return Decode(body, f.encoding)
	}
	if utf8.Valid(body) && !bytes.HasPrefix(body, []byte("\uFEFF")) {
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
