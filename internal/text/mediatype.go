package text

import (
	"mime"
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

// parseContentType returns the media type of a Content-Type, and the label of its charset.
func parseContentType(contentType string) (mediaType, label string) {
	mediaType, params, err := mime.ParseMediaType(contentType)
	label = params["charset"]
	if err != nil {
		mediaType, label = parseRepeated(contentType)
	}
	if !namesAType(mediaType) {
		return "", ""
	}
	if mediaType == "unknown/unknown" || mediaType == "application/unknown" {
		return "", label
	}
	return mediaType, label
}

// parseRepeated reads a value that package mime refuses, which is most often one that repeats
// the type or the charset. As in the Fetch standard, the last type wins, with its first
// charset, and a type that is repeated keeps the charset that it had.
func parseRepeated(list string) (mediaType, label string) {
	for value := range strings.SplitSeq(list, ",") {
		name, params, _ := strings.Cut(strings.TrimSpace(value), ";")
		if end := strings.IndexAny(name, " \t("); end >= 0 {
			name = name[:end] // Chromium reads the first word.
		}
		name = strings.ToLower(name)
		if !namesAType(name) {
			continue
		}
		own := LabelIn(params)
		if name != mediaType || own != "" {
			mediaType = name
			label = own
		}
	}
	return mediaType, label
}

func namesAType(name string) bool {
	group, subtype, _ := strings.Cut(name, "/")
	return group != "" && subtype != "" && name != "*/*"
}
