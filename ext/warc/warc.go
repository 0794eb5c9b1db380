// Package warc archives a crawl as gzipped WARC 1.1.
//
// A Fetcher sees messages and not the bytes on the wire, so the records are
// rebuilt. They say HTTP/1.1, and a body has no content or transfer encoding.
// Credentials are left out: a request keeps only a few harmless headers, and a
// response loses its cookies and authentication headers. A request's body is never kept.
//
// A request keeps Host, User-Agent, Accept, Accept-Language and its validators. One
// with a body is marked WARC-Truncated. A request that got no whole response has no
// record. Digests are SHA-256.
//
// # Revisits
//
// A 304 is a revisit record. If the archive holds the version that the server
// confirmed, the record names it by the WARC-Refers-To fields and its digest. It then
// has no HTTP headers, so that replay tools take those of the original. That has been
// tried in wabac.js 2.27, the engine of ReplayWeb.page, and not in pywb. Otherwise
// the record holds the 304's headers, and the stored page is added in full. A Writer
// keeps about 250 bytes of memory for each response that has an ETag or
// Last-Modified.
//
// # Power cuts
//
// A power cut can lose the end of a file that was not synced. Some file systems can
// also leave a gap before the end. That counts as damage, and the error says at which
// byte the whole records end.
package warc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/crawler/crawler"
)

// A Writer appends records to one file. It is safe for concurrent use.
type Writer struct {
	encoder encoder
	syncMu  sync.Mutex // Sync and Close take this before mu.

	mu   sync.Mutex
	file *file
	held holdings
	err  error // This is the first write or sync that failed. No other is tried after it.
}

// Open creates the archive at path, or adds to one that this package wrote. It
// reads such an archive through, and drops the end of it if a crash left that
// cut short or filled with zeros. It refuses any other file, and one that
// another Writer has open.
func Open(path string) (*Writer, error) {
	w := &Writer{held: newHoldings()}
	f, err := openFile(path, w.held.add)
	if err != nil {
		return nil, fmt.Errorf("warc: %w", err)
	}
	info, err := w.encoder.info()
	if err == nil {
		err = f.append(info)
	}
	if err != nil {
		return nil, fmt.Errorf("warc: %w", errors.Join(err, f.close()))
	}
	w.file = f
	return w, nil
}

// Wrap returns a Fetcher that calls next, and archives the request and its
// response before it returns. That includes redirects, error statuses and robots.txt.
//
// A response has no record if [crawler.Request.TakeBody] takes its body, because
// other programs would replay the headers alone as an empty page. Nor has one whose
// method next does not confirm, because it is not known what was sent. Nor has the
// answer to a [crawler.PurposeProbe], which would hide the page's own in a replay.
//
// A Fetcher cannot end a run. So if the file cannot be written, it is Handle,
// HandleRedirect, Sync and Close that report the error.
func (w *Writer) Wrap(next crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if req.Purpose == crawler.PurposeProbe {
			return next.Fetch(ctx, req)
		}
		watched := *req
		taken := false
		if req.TakeBody != nil {
			watched.TakeBody = func(head *crawler.Response, body io.Reader) (_ bool, err error) {
				taken, err = req.TakeBody(head, body)
				return taken, err
			}
		}
		resp, err := next.Fetch(ctx, &watched)
		if err != nil || resp == nil {
			return resp, err
		}
		methodConfirmed := orGet(resp.Method) == orGet(req.Method)
		if taken || !methodConfirmed {
			return resp, nil
		}
		x, err := newExchange(req.URL, req.Header, resp)
		if err == nil {
			err = w.add(x)
		}
		if err != nil {
			return nil, fmt.Errorf("warc: %w", err)
		}
		return resp, nil
	})
}

// Handle archives a page that the file lacks, as when it came from a Store. Give
// it to [crawler.WithHandler] along with Wrap: once the archive cannot be
// written, it ends the run before another page counts as done.
func (w *Writer) Handle(_ context.Context, page *crawler.Page) error {
	if err := w.addMissing(page.URL, &page.Response); err != nil {
		return &crawler.Error{URL: page.URL, Err: fmt.Errorf("warc: %w", err)}
	}
	return w.failure()
}

// HandleRedirect archives a redirect that the file lacks. Give it to
// [crawler.WithRedirectHandler] if the crawl has a Store, because a stored
// redirect never reaches the Fetcher.
func (w *Writer) HandleRedirect(_ context.Context, r *crawler.Redirected) error {
	if r.Method != "" { // Such an answer is never stored, so it has passed through the Fetcher.
		return w.failure()
	}
	if err := w.addMissing(r.URL, &crawler.Response{Status: r.Status, Header: http.Header{"Location": {r.To}}}); err != nil {
		return fmt.Errorf("warc: %w", err)
	}
	return w.failure()
}

// Sync returns once every record so far is on the disk, where it survives a
// power cut. Writing can go on meanwhile. It also reports any write that failed,
// and after one failure every later call fails too.
func (w *Writer) Sync() error {
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	w.mu.Lock()
	f := w.file
	err := w.err
	var size int64
	if err == nil {
		size = f.size
	}
	w.mu.Unlock()

	if err == nil {
		err = f.sync(size) // This is slow, so it must not hold w.mu.
	}
	if err == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, err)
	return fmt.Errorf("warc: %w", err)
}

// Close syncs and closes the file. It also reports any write that failed.
func (w *Writer) Close() error {
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return nil
	}
	closeErr := w.file.close()
	err := cmp.Or(w.err, closeErr) // A disk that failed a write will often fail this too.
	w.file = nil
	w.err = cmp.Or(w.err, errClosed)
	if err != nil {
		return fmt.Errorf("warc: %w", err)
	}
	return nil
}

var errClosed = errors.New("the archive is closed")

func (w *Writer) addMissing(url string, resp *crawler.Response) error {
	x, err := newExchange(url, nil, resp)
	if err != nil {
		return err
	}
	w.mu.Lock()
	held := w.held.has(x.summary())
	w.mu.Unlock()
	if held {
		return nil
	}
	return w.add(x)
}

// add archives x. It returns an error only if x cannot be encoded. A failed
// write is kept in w.err, because it must end the run and not just fail one page.
func (w *Writer) add(x *exchange) error {
	w.mu.Lock()
	earlier := w.held.originalOf(x)
	w.mu.Unlock()
	records, err := w.encoder.exchange(x, earlier)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.file.append(records)
		w.held.add(x.summary())
	}
	return nil
}

func (w *Writer) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return fmt.Errorf("warc: %w", w.err)
	}
	return nil
}
