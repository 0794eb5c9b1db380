// Package warc archives a crawl as gzipped WARC 1.1.
//
// A Fetcher sees messages, not bytes on the wire, so the records are rebuilt:
// they say HTTP/1.1, and a body has no content or transfer encoding. Of a
// request's headers they keep only a few that cannot hold credentials, and of a
// response's all but those that do.
package warc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	held map[key]struct{} // 16 bytes for each distinct response in the file
	err  error            // the first failed write; none is tried after it
}

// Open creates the archive at path, or adds to one that this package wrote. In
// that case it reads the archive through, and drops a last exchange that a crash
// cut short. It refuses any other file, and one that another Writer has open.
func Open(path string) (*Writer, error) {
	w := &Writer{held: map[key]struct{}{}}
	f, err := openFile(path, func(k key) { w.held[k] = struct{}{} })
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

// Wrap returns a Fetcher that archives each exchange that next completes, be it
// a page, a redirect, an error status or robots.txt, before it returns it.
//
// A Fetcher cannot end a run, so it leaves a failure to write for Handle,
// HandleRedirect and Close to report.
func (w *Writer) Wrap(next crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		resp, err := next.Fetch(ctx, req)
		if err != nil || resp == nil {
			return resp, err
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

// HandleRedirect archives a redirect that the file lacks. A crawl with a Store
// gives it to [crawler.WithRedirectHandler]: a stored redirect passes no Fetcher.
func (w *Writer) HandleRedirect(_ context.Context, r *crawler.Redirected) error {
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
	f, err := w.file, w.err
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
	err := errors.Join(w.err, w.file.close())
	w.file, w.err = nil, cmp.Or(w.err, errClosed)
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
	_, held := w.held[x.key()]
	w.mu.Unlock()
	if held {
		return nil
	}
	return w.add(x)
}

// add returns an error only if x cannot be put into records.
func (w *Writer) add(x *exchange) error {
	records, err := w.encoder.exchange(x)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.file.append(records)
		w.held[x.key()] = struct{}{}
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
