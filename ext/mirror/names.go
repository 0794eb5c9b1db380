package mirror

import (
	"github.com/crawler/crawler/internal/filename"
	"github.com/crawler/crawler/internal/text"
)

// role marks the mirror's files, in a directory that other outputs may share.
const role = "mirror"

// fileFor returns the name of the file for url. A URL that is saved already
// keeps its file, even if today's rules prefer another name, because other pages
// and bookmarks lead to it.
func (w *Writer) fileFor(url string, old record, kind text.Kind, contentType string) (string, error) {
	ext := neededExt(kind, contentType)
	isOlderScript := old.Syntax == opaque && kind == text.JavaScript // Older mirrors call scripts opaque.
	sameKind := old.Syntax == syntaxOf(kind) || isOlderScript
	if old.File != "" && sameKind && filename.HasExt(old.File, ext) && w.folder.Owns(role, url, old.File) {
		return old.File, nil
	}
	if ext == "" {
		ext = filename.MediaExt(url, text.MediaType(contentType))
	}
	return w.folder.ClaimPath(role, url, filename.AsServed(url, ext))
}

// neededExt returns the ending that a browser must see to use a file, which has
// no Content-Type. Images and fonts need none: it knows them by their content.
func neededExt(kind text.Kind, contentType string) string {
	switch kind {
	case text.HTML:
		return ".html"
	case text.XHTML:
		return ".xhtml"
	case text.CSS:
		return ".css"
	case text.JavaScript:
		return ".js"
	}
	switch text.MediaType(contentType) {
	case "image/svg+xml":
		return ".svg"
	case "application/pdf":
		return ".pdf"
	}
	return ""
}
