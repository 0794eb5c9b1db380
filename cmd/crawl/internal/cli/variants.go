package cli

import (
	"context"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/recent"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
)

const (
	manyVariants    = 1000
	maxWatchedPaths = 10_000 // Beyond this, the paths that were seen longest ago are forgotten.
)

// A variantWatch is a fetcher that counts the pages of each path that differ only
// in their query. It warns once if there are many, as the crawl may then never end.
type variantWatch struct {
	next  crawler.Fetcher
	inbox *inbox
	seed  maphash.Seed

	mu     sync.Mutex
	counts *recent.Map[uint64, int] // The key is the hash of a path.
	warned bool
}

func newVariantWatch(next crawler.Fetcher, in *inbox) *variantWatch {
	return &variantWatch{next: next, inbox: in, seed: maphash.MakeSeed(), counts: recent.New[uint64, int](maxWatchedPaths)}
}

func (v *variantWatch) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	resp, err := v.next.Fetch(ctx, req)
	path, _, hasQuery := strings.Cut(req.URL, "?")
	// A failure may be tried again, and only pages with links can go on for ever.
	if err != nil || !hasQuery || !isHTMLPage(req, resp) {
		return resp, err
	}
	if v.passesLimit(path) {
		v.inbox.warn(warning{message: fmt.Sprintf("more than %d URLs of %s differ only in their query, such as %s; "+
			"if they never end, --ignore-param NAME drops a parameter, and --max-variants N sets a limit", manyVariants, path, req.URL)})
	}
	return resp, nil
}

// isHTMLPage reports whether a request was for a page, and has brought one in HTML.
func isHTMLPage(req *crawler.Request, resp *crawler.Response) bool {
	return req.Purpose == crawler.PurposePage && status.IsPage(resp.Status) && isHTML(resp)
}

func isHTML(resp *crawler.Response) bool {
	return text.KindOf(text.ContentType(resp.Header), resp.Body).IsHTML()
}

// passesLimit counts one more variant of path. It returns true only once.
func (v *variantWatch) passesLimit(path string) bool {
	key := maphash.String(v.seed, path)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.warned {
		return false
	}
	count, _ := v.counts.Get(key)
	count++
	v.counts.Put(key, count)
	v.warned = count > manyVariants
	return v.warned
}
