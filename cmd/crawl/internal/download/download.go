// Package download saves each body that is not HTML as a file, whatever its size.
// It resumes a download that was cut, and does not fetch an unchanged file again.
//
// It keeps its own files beside those of package folder:
//
//	.crawler/downloads/ab/…   a record for each finished file
//	.crawler/parts/ab/…       the bytes and the progress of each unfinished one
//
// A download is resumed with Range and If-Range, and a cut that made progress uses up
// no retry. If the server ignores Range or the file has changed, the whole new file
// is saved. After a 416, a wrong Content-Range or a range of compressed bytes, a
// second request asks for the whole file at once. A file's modification time is its
// Last-Modified, and one that was deleted or edited is downloaded again.
//
// A new file is named as its Content-Disposition says, or else after its URL.
//
// Text that the crawler searches, and a body with no Content-Type, is read into
// memory first. It fails if it passes the crawl's size limit without declaring its
// length. So does any larger local file and, with a browser, any larger body with no
// Content-Type. If searched text declares a length past the limit, it is streamed and
// not searched.
package download

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/filename"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

// Options are the settings of a Folder. The functions are called concurrently.
type Options struct {
	// Keep is asked about a file's URL, and about the name that the server suggests
	// for it. The file is saved if either is wanted. If Keep is nil, all are saved.
	Keep func(urlOrName string) bool

	// IsSearched says whether the crawler looks into a body, for links or matches.
	// Such a body is not streamed unless it is past the crawl's size limit. It may be nil.
	IsSearched func(url, mediaType string) bool

	// Durable puts each file's name on the disk before its URL counts as done.
	Durable bool
}

// A Folder holds the downloads. It is safe for concurrent use.
type Folder struct {
	opts   Options
	folder *folder.Folder
	root   *os.Root // It is the same directory, for the files that are too large to pass as a []byte.

	// A transfer is listed here, under its URL, while the crawler looks at its response.
	// That is how the functions of WithStream and WithResponseFilter find it.
	offered sync.Map
}

// Open opens dir, which it creates if need be.
func Open(dir string, opts Options) (*Folder, error) {
	files, err := folder.Open(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(err, files.Close())
	}
	return &Folder{opts: opts, folder: files, root: root}, nil
}

// Options returns what a crawl needs besides [Folder.Wrap] and [Folder.Handle].
func (f *Folder) Options() []crawler.Option {
	isFile := func(url string, _ http.Header) bool {
		_, ok := f.offered.Load(url)
		return ok
	}
	// A file that is not kept has no links either, so nothing needs its body.
	needsBody := func(url string, h http.Header) bool {
		return !isFile(url, h) || f.keeps(url, h.Get("Content-Disposition"))
	}
	save := func(_ context.Context, page *crawler.Page, body io.Reader) error {
		t, _ := f.offered.Load(page.URL)
		return t.(*transfer).save(page, body)
	}
	return []crawler.Option{crawler.WithResponseFilter(needsBody), crawler.WithStream(isFile, save)}
}

// keeps reports whether to save the file at url, which has this Content-Disposition.
func (f *Folder) keeps(url, disposition string) bool {
	if f.opts.Keep == nil || f.opts.Keep(url) {
		return true
	}
	name := filename.Suggested(disposition)
	return name != "" && f.opts.Keep(name)
}

// streams reports whether a body goes straight to a file. length is -1 if it is unknown.
func (f *Folder) streams(req *crawler.Request, contentType string, length int64) bool {
	mediaType := text.MediaType(contentType)
	switch {
	case mediaType == "": // Only the body can tell whether it is HTML.
		return length > req.MaxBytes
	case text.KindOf(contentType, nil).IsHTML():
		return false
	case f.opts.IsSearched != nil && f.opts.IsSearched(req.URL, mediaType):
		return length > req.MaxBytes
	}
	return true
}

// Handle saves a body that is not HTML and was not streamed: one that the crawler
// has searched, or that came from a store or from a local folder.
func (f *Folder) Handle(_ context.Context, page *crawler.Page) (err error) {
	if text.KindOf(text.ContentType(page.Header), page.Body).IsHTML() {
		return nil
	}
	v := versionOf(page.Header, int64(len(page.Body)))
	if !f.keeps(page.URL, v.Disposition) {
		return nil
	}
	saved, err := f.find(page.URL)
	if err != nil {
		return err
	}
	if saved != nil {
		savedIsNewer := page.FromStore && saved.FetchedAt.After(page.FetchedAt)
		if savedIsNewer || f.holds(saved, v, page.Body) {
			return nil
		}
	}
	p, err := f.createPart(page.URL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	if err := p.restart(v); err != nil {
		return err
	}
	if _, err := p.Write(page.Body); err != nil {
		return err
	}
	return f.publish(page, p)
}

// holds reports whether a saved file needs no change.
func (f *Folder) holds(saved *record, v version, body []byte) bool {
	v.IfRange = saved.IfRange // It depends on when the file was asked for, so it may differ.
	return v == saved.version && f.hasContent(saved, bytes.NewReader(body), v.Size)
}

// Find returns the path and the size of the file that a page was saved as. The
// path starts with the directory given to [Open]. It is "" if there is no such file.
func (f *Folder) Find(page *crawler.Page) (path string, size int64, err error) {
	contentType := text.ContentType(page.Header)
	wasStreamed := page.Body == nil && text.MediaType(contentType) == ""
	if !wasStreamed && text.KindOf(contentType, page.Body).IsHTML() {
		return "", 0, nil
	}
	saved, err := f.find(page.URL)
	if saved == nil || !f.keeps(page.URL, saved.Disposition) {
		return "", 0, err
	}
	return f.folder.Path(saved.File), saved.Size, nil
}

// Sync returns once the records of all finished files are on the disk.
func (f *Folder) Sync() error { return f.folder.Sync() }

// Close releases the directory.
func (f *Folder) Close() error { return errors.Join(f.root.Close(), f.folder.Close()) }
