package text

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// The first group of each pattern is the label of an encoding.
var (
	xmlDeclaration = regexp.MustCompile(`^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)
	cssDeclaration = regexp.MustCompile(`^@charset "([^"]*)";`)
	metaContent    = regexp.MustCompile(`(?i)charset\s*=\s*["']?([^\s;"']*)`)
)

// declared returns the encoding that a body names for itself, or nil.
func declared(kind Kind, body []byte) (encoding.Encoding, string) {
	var label string
	if kind == HTML {
		if declaresUTF8AsUsual(body) {
			return unicode.UTF8, "utf-8"
		}
		label = metaLabel(body)
	}
	start := xmlDeclaration
	if kind == CSS {
		start = cssDeclaration
	}
	if label == "" {
		if m := start.FindSubmatch(body[:min(len(body), 1024)]); m != nil {
			label = string(m[1])
		}
	}
	switch enc, name := charset.Lookup(label); {
	case strings.HasPrefix(name, "utf-16"): // We could not have read the label in real UTF-16.
		return charset.Lookup("utf-8")
	case name == "x-user-defined" && kind == HTML: // The HTML standard has this rule.
		return charset.Lookup("windows-1252")
	default:
		return enc, name
	}
}

// metaLabel returns the first known label in a meta element. The charset library
// looks only at the first 1,024 bytes, but browsers obey a later one too.
func metaLabel(page []byte) string {
	// Reading tags is slow, so we read only as far as the word "charset" occurs.
	next := indexCharset(page, 0)
	if next < 0 {
		return ""
	}
	z := html.NewTokenizer(bytes.NewReader(page))
	for read := 0; next >= 0; {
		kind := z.Next()
		if kind == html.ErrorToken {
			break
		}
		read += len(z.Raw())
		if kind == html.StartTagToken || kind == html.SelfClosingTagToken {
			if label := labelOfTag(z); label != "" {
				return label
			}
		}
		if read > next {
			next = indexCharset(page, read)
		}
	}
	return ""
}

// labelOfTag returns the known label that the tokenizer's start tag declares, or "".
func labelOfTag(z *html.Tokenizer) string {
	name, more := z.TagName()
	if string(name) == "noscript" {
		z.NextIsNotRawText()
	}
	var label, inContent string
	isContentType := false
	for more = more && string(name) == "meta"; more; {
		var key, value []byte
		switch key, value, more = z.TagAttr(); string(key) {
		case "charset":
			label = string(value)
		case "http-equiv":
			isContentType = strings.EqualFold(string(value), "content-type")
		case "content":
			if m := metaContent.FindSubmatch(value); m != nil {
				inContent = string(m[1])
			}
		}
	}
	if label == "" && isContentType {
		label = inContent
	}
	if label != "" {
		if enc, _ := charset.Lookup(label); enc != nil {
			return label
		}
	}
	return ""
}

// indexCharset returns where "charset", in any letter case, next occurs, or -1.
func indexCharset(page []byte, from int) int {
	const word = "charset"
	// The word covers one of every seven bytes, so only those need a look. No letter
	// is in it twice, so that one byte says where the word would start.
	for i := from + len(word) - 1; i < len(page); i += len(word) {
		start := i + 1 - int(placeInCharset[page[i]|0x20])
		if start <= i && page[start]|0x20 == 'c' && bytes.EqualFold(page[start:min(start+len(word), len(page))], []byte(word)) {
			return start
		}
	}
	return -1
}

var placeInCharset = [256]uint8{'c': 1, 'h': 2, 'a': 3, 'r': 4, 's': 5, 'e': 6, 't': 7}
