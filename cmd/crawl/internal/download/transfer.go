package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/hook"
)

// Wrap returns a Fetcher that asks next for only the rest of an unfinished file, and
// for a finished one only if it has changed. The crawler sees a 200 in both cases.
func (f *Folder) Wrap(next crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if req.TakeBody == nil { // The request is for robots.txt or a sitemap.
			return next.Fetch(ctx, req)
		}
		t := &transfer{folder: f, req: req}
		if err := t.findEarlier(); err != nil {
			return nil, err
		}
		resp, err := t.run(ctx, next)
		if errors.Is(err, crawler.ErrTransient) && t.part.canResume() {
			err = fmt.Errorf("%w; the part that came is kept, and the same command resumes it", err)
		}
		if closeErr := t.part.close(); closeErr != nil {
			return nil, errors.Join(err, closeErr)
		}
		return resp, err
	})
}

// A transfer is one attempt at a URL that may turn out to be a file.
type transfer struct {
	folder *Folder
	req    *crawler.Request // This is the crawler's own request, which must not be changed.
	saved  *record          // It is nil if there is no finished file.
	part   *part            // It is nil if there is no unfinished file.

	// These describe the response that the crawler is offered.
	answer    answer
	version   version
	remainder byteRange
	isTaken   bool
}

// An answer says what the body of a response holds.
type answer int

const (
	wholeFile answer = iota
	restOfFile
	nothingNew
)

var (
	errBadRange = errors.New("the server sent a part of the file that was not asked for")
	errTooLong  = errors.New("the server sent more bytes than its Content-Range says")
)

// findEarlier sets saved and part to what earlier transfers have left, as far as it is to be kept.
func (t *transfer) findEarlier() error {
	url := t.req.URL
	saved, err := t.folder.find(url)
	if err != nil {
		return err
	}
	if saved != nil && t.folder.keeps(url, saved.Disposition) {
		t.saved = saved
	}
	p, err := t.folder.findPart(url)
	if p == nil {
		return err
	}
	if !t.folder.keeps(url, p.version.Disposition) {
		return p.close()
	}
	t.part = p
	return nil
}

func (t *transfer) run(ctx context.Context, next crawler.Fetcher) (*crawler.Response, error) {
	var held int64
	if t.part.canResume() {
		held = t.part.size
	}
	resp, err := next.Fetch(ctx, t.request())
	if held > 0 && rangeFailed(resp, err) {
		if err := t.part.restart(version{}); err != nil {
			return nil, err
		}
		resp, err = next.Fetch(ctx, t.request())
	}
	switch {
	case err != nil && t.madeProgress(held):
		return nil, progressError{err}
	case err != nil:
		return nil, err
	case t.isTaken:
		resp.Status = http.StatusOK
	case resp.Status == http.StatusNotModified && t.saved != nil:
		return t.unchanged()
	case t.part != nil && isNoLongerAFile(resp.Status):
		return resp, t.part.restart(version{}) // Nothing will ever finish it.
	}
	return resp, nil
}

// rangeFailed reports whether a request for the rest of a file got some other range, or none.
func rangeFailed(resp *crawler.Response, err error) bool {
	if err != nil {
		return errors.Is(err, errBadRange)
	}
	return resp.Status == http.StatusRequestedRangeNotSatisfiable
}

// isNoLongerAFile judges the status of a response that was not saved. With a 2xx, the URL is now a page.
func isNoLongerAFile(status int) bool {
	return status/100 == 2 || status == http.StatusNotFound || status == http.StatusGone
}

// madeProgress reports whether the part has grown past the held bytes that it started with.
// A download that had to start again does not count, or it could go on for ever.
func (t *transfer) madeProgress(held int64) bool {
	startedAgain := held > 0 && t.answer != restOfFile
	return t.part.canResume() && t.part.size > held && !startedAgain
}

// A progressError is a cut that costs the URL no attempt.
type progressError struct{ error }

func (e progressError) Unwrap() error        { return e.error }
func (e progressError) Is(target error) bool { return target == hook.ErrProgress }

// request returns the crawler's request, changed to ask only for what the folder lacks.
func (t *transfer) request() *crawler.Request {
	req := *t.req
	req.Header = req.Header.Clone()
	req.TakeBody = t.takeBody
	if t.part.canResume() || t.saved != nil {
		// These would be about the copy in the crawler's store, which may be of another version.
		req.Header.Del("If-None-Match")
		req.Header.Del("If-Modified-Since")
	}
	switch {
	case t.part.canResume():
		from := t.part.size
		if from == t.part.version.Size { // A range cannot be empty, so ask for the last byte again.
			from--
		}
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
		req.Header.Set("If-Range", t.part.version.IfRange)
		req.Header.Set("Accept-Encoding", "identity")
	case t.saved != nil:
		cache.AddValidators(req.Header, t.saved.header())
	}
	return &req
}

// takeBody is the TakeBody of the request that is sent.
func (t *transfer) takeBody(resp *crawler.Response, body io.Reader) (taken bool, err error) {
	t.answer = wholeFile
	t.version = versionOf(resp.Header, contentLength(resp.Header))
	r, hasRange := rangeOf(resp.Header)

	if resp.Status == http.StatusPartialContent && t.part.canResume() {
		if !hasRange || !t.part.version.goesOnWith(resp.Header, r, t.part.size) {
			return false, errBadRange
		}
		t.answer = restOfFile
		t.remainder = r
		return t.offer(t.part.version.header(), &rangeReader{body: body, left: r.length(), hasMore: r.end < r.total})
	}
	if !t.folder.streams(t.req, t.version.ContentType, t.version.Size) {
		return t.req.TakeBody(resp, body)
	}
	switch resp.Status {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
	case http.StatusPartialContent: // No range was asked for, so it must be the whole file.
		if !hasRange || r.length() < r.total {
			return false, errBadRange
		}
	default: // A 202 or a 204, say, does not bring the file, and must not replace a good one.
		return false, fmt.Errorf("the server answered %d %s in place of the file", resp.Status, http.StatusText(resp.Status))
	}
	return t.offer(resp.Header, body)
}

// offer shows the crawler a 200 response. The crawler then calls save, unless the URL is not kept.
func (t *transfer) offer(header http.Header, body io.Reader) (taken bool, err error) {
	t.folder.offered.Store(t.req.URL, t)
	defer t.folder.offered.Delete(t.req.URL)
	t.isTaken, err = t.req.TakeBody(&crawler.Response{Status: http.StatusOK, Header: header}, body)
	return t.isTaken, err
}

// unchanged returns the response that stands for a 304.
func (t *transfer) unchanged() (resp *crawler.Response, err error) {
	resp = &crawler.Response{Status: http.StatusOK, Header: t.saved.header()}
	if t.folder.streams(t.req, t.saved.ContentType, t.saved.Size) {
		t.answer = nothingNew
		_, err = t.offer(resp.Header, http.NoBody)
	} else { // The crawler must still find the links in it.
		resp.Body, err = t.folder.folder.Read(t.saved.File)
	}
	return resp, err
}

// save is the function of WithStream.
func (t *transfer) save(page *crawler.Page, body io.Reader) (err error) {
	if t.answer == nothingNew {
		page.Change = crawler.Unchanged
		return nil
	}
	if t.part == nil {
		t.part, err = t.folder.createPart(page.URL)
		if err != nil {
			return err
		}
	}
	if t.answer == restOfFile {
		err = t.addRest(body)
	} else {
		err = t.addAll(body)
	}
	if err != nil {
		return err
	}
	if t.saved != nil {
		// Some servers never answer 304, so only the bytes can tell.
		page.Change = crawler.Changed
		if t.folder.hasContent(t.saved, t.part.content(), t.part.size) {
			page.Change = crawler.Unchanged
		}
	}
	return t.folder.publish(page, t.part)
}

func (t *transfer) addAll(body io.Reader) error {
	if err := t.part.restart(t.version); err != nil {
		return err
	}
	_, err := io.Copy(t.part, body)
	return err
}

// addRest adds the body of a 206 response, which may start with bytes that the part has.
func (t *transfer) addRest(body io.Reader) error {
	_, err := io.CopyN(io.Discard, body, t.part.size-t.remainder.start)
	if err == nil {
		_, err = io.Copy(t.part, body)
	}
	if errors.Is(err, errTooLong) {
		return t.part.reject(err)
	}
	if err != nil {
		return err
	}
	return t.part.verify()
}

// A rangeReader holds the body of a 206 response to its Content-Range. It ends with
// io.EOF only at the end of the whole file.
type rangeReader struct {
	body    io.Reader
	left    int64 // The number of bytes of the range that are still to come.
	hasMore bool  // The file goes on after this range.
}

func (r *rangeReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.left -= int64(n)
	switch {
	case r.left < 0:
		return 0, errTooLong
	case errors.Is(err, io.EOF) && (r.left > 0 || r.hasMore):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}
