package text

import (
	"net/http"
	"strings"
)

// ContentType returns all the Content-Type lines of a header as one value. Use it
// in place of Header.Get, which returns the first line, while a browser obeys the last.
func ContentType(h http.Header) string { return strings.Join(h["Content-Type"], ", ") }

// MediaType returns the type that a Content-Type names, in lower case and without
// parameters. It returns "" if there is none.
func MediaType(contentType string) string {
	mediaType, _ := parseContentType(contentType)
	return mediaType
}

// parseContentType follows "extract a MIME type" in the Fetch standard. The last
// valid type in the list wins, and a repeated type keeps its earlier charset.
func parseContentType(list string) (mediaType, label string) {
	for list != "" {
		var value string
		value, list = cutOutsideQuotes(list, ',')
		name, params, _ := strings.Cut(strings.TrimLeft(value, " \t"), ";")
		// The standard refuses "text/html charset=utf-8". Chromium reads the first word.
		if end := strings.IndexAny(name, " \t("); end >= 0 {
			name = name[:end]
		}
		if group, subtype, _ := strings.Cut(name, "/"); group == "" || subtype == "" || name == "*/*" {
			continue
		}
		name = strings.ToLower(name)
		if own := charsetParameter(params); own != "" || name != mediaType {
			mediaType, label = name, own
		}
	}
	if mediaType == "unknown/unknown" || mediaType == "application/unknown" {
		mediaType = ""
	}
	return mediaType, label
}

// charsetParameter returns the first charset among parameters, and skips broken ones.
func charsetParameter(params string) string {
	for params != "" {
		var param string
		param, params = cutOutsideQuotes(params, ';')
		name, value, _ := strings.Cut(strings.TrimLeft(param, " \t"), "=")
		if quoted, ok := strings.CutPrefix(value, `"`); ok {
			value, _, _ = strings.Cut(quoted, `"`)
			value = strings.ReplaceAll(value, `\`, "")
		}
		if value = strings.TrimSpace(value); value != "" && strings.EqualFold(name, "charset") {
			return value
		}
	}
	return ""
}

func cutOutsideQuotes(s string, separator byte) (before, after string) {
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == separator && !quoted:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}
