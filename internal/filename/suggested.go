package filename

import (
	"mime"
	"strings"
)

// Suggested returns the file name that a Content-Disposition header gives, without
// any folders before it. It returns "" if the header is malformed or gives none.
func Suggested(contentDisposition string) string {
	_, params, err := mime.ParseMediaType(contentDisposition)
	if err != nil {
		return ""
	}
	name := params["filename"]
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	// With a dot in front, the file would be hidden, and might be some program's settings.
	return strings.Trim(name, ". ")
}

// Named is like [For], but the file is called name, as far as every system allows that.
func Named(rawURL, name string) []string {
	segments := For(rawURL, "")
	segments[len(segments)-1] = legal(name, rawURL, false)
	return segments
}
