package filename

import (
	"path"
	"strings"
)

// MediaExt returns the ending that an image, a font or another media file needs
// so that programs can open it. It returns "" if the URL has an ending of its own.
// An ending such as ".php" does not count: it names the program on the server.
//
// The list is fixed, and not the system's, so that every system gives the same names.
func MediaExt(rawURL, mediaType string) string {
	withoutQuery, _, _ := strings.Cut(rawURL, "?")
	segments := For(withoutQuery, "")
	switch strings.ToLower(path.Ext(segments[len(segments)-1])) {
	case "", ".php", ".asp", ".aspx", ".ashx", ".axd", ".jsp", ".do", ".action", ".cfm", ".cgi", ".fcgi", ".pl", ".py":
	default:
		return ""
	}
	switch mediaType {
	case "image/png", "image/gif", "image/webp", "image/avif", "image/bmp", "image/tiff", "video/mp4", "video/webm",
		"audio/ogg", "audio/wav", "audio/flac", "font/woff", "font/woff2", "font/ttf", "font/otf", "application/pdf", "application/zip":
		return "." + path.Base(mediaType)
	case "image/jpeg":
		return ".jpg"
	case "image/svg+xml":
		return ".svg"
	case "image/x-icon", "image/vnd.microsoft.icon":
		return ".ico"
	case "audio/mpeg":
		return ".mp3"
	}
	return ""
}
