package text

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

// The first group of each pattern is the label of an encoding.
var (
	xmlDeclaration = regexp.MustCompile(`^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)
	cssDeclaration = regexp.MustCompile(`^@charset "([^"]*)";`)
)

// labelIn returns what follows the first "charset=" in s, in lower case, or "".
func labelIn(s string) string {
	_, rest, found := strings.Cut(strings.ToLower(s), "charset")
	for found {
		if value, ok := strings.CutPrefix(strings.TrimSpace(rest), "="); ok {
			value = strings.TrimLeft(strings.TrimSpace(value), `"'`)
			if end := strings.IndexAny(value, " \t\n\f\r;\"'"); end >= 0 {
				return value[:end]
			}
			return value
		}
		_, rest, found = strings.Cut(rest, "charset")
	}
	return ""
}

// encodingName returns the standard name of the encoding with this label, or "" if there is none.
func encodingName(label string) string {
	_, name := charset.Lookup(label)
	return name
}

// declared returns the name of the encoding that a body declares for itself, or "".
func declared(kind Kind, body []byte) string {
	var name string
	if kind == HTML {
		name = declaredByMeta(body)
	}
	if name == "" {
		opening := xmlDeclaration
		if kind == CSS {
			opening = cssDeclaration
		}
		if m := opening.FindSubmatch(body[:min(len(body), 1024)]); m != nil {
			name = encodingName(string(m[1]))
		}
	}
	switch {
	case strings.HasPrefix(name, "utf-16"): // We could not have read the label in real UTF-16.
		return "utf-8"
	case name == "x-user-defined" && kind == HTML: // The HTML standard has this rule.
		return "windows-1252"
	}
	return name
}

// declaredByMeta returns the first known encoding that a meta element names, or "". Package
// charset looks only at the first 1,024 bytes, but browsers obey a later declaration too.
func declaredByMeta(page []byte) string {
	if !mentionsCharset(page) { // Otherwise a page with no declaration would be tokenized to its end.
		return ""
	}
	z := html.NewTokenizer(bytes.NewReader(page))
	for {
		switch z.Next() {
		case html.ErrorToken:
			return ""
		case html.StartTagToken, html.SelfClosingTagToken:
			tag, _ := z.TagName()
			switch string(tag) {
			case "noscript":
				z.NextIsNotRawText()
			case "meta":
				if name := encodingName(metaLabel(z)); name != "" {
					return name
				}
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

// metaLabel returns the label in the meta tag that the tokenizer is at, or "".
func metaLabel(z *html.Tokenizer) string {
	var label string
	var content []byte
	isContentType := false
	for more := true; more; {
		var key, value []byte
		key, value, more = z.TagAttr()
		switch string(key) {
		case "charset":
			label = string(value)
		case "http-equiv":
			isContentType = strings.EqualFold(string(value), "content-type")
		case "content":
			content = value
		}
	}
	if label == "" && isContentType {
		return labelIn(string(content))
	}
	return label
}
