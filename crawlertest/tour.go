package crawlertest

import (
	"context"
	"fmt"

	"github.com/crawler/crawler"
)

// TourFunc makes a [crawler.Fetcher] of the kind of fake in A Tour of Go's web
// crawler exercise, as in TourFunc(fetcher.Fetch). The results are a [Page]'s
// Body, Links and Err. It is called concurrently, and for robots.txt too, where
// an error means that there is none.
type TourFunc func(url string) (body string, urls []string, err error)

// Fetch implements [crawler.Fetcher]. It cannot interrupt f. It refuses any method
// but GET, because f would see only the URL.
func (f TourFunc) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !isGet(req) {
		return nil, fmt.Errorf("crawlertest: a TourFunc cannot answer %s: use a Site with a PageFunc", req.Method)
	}
	body, urls, err := f(req.URL)
	return Page{Body: body, Links: urls, Err: err}.fetch(ctx, req)
}
