// Customstore keeps pages in a Store of its own, as compressed files. It crawls
// a fake site twice, and the second crawl makes no request.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func main() {
	dir, err := os.MkdirTemp("", "customstore")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(crawlTwice(context.Background(), os.Stdout, &gzipStore{dir: dir}), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func crawlTwice(ctx context.Context, out io.Writer, store crawler.Store) error {
	site := crawlertest.RandomSite{Pages: 20, Links: 5}
	for range 2 {
		network := crawlertest.NewRecorder(site)
		c, err := crawler.New(crawler.WithFetcher(network), crawler.WithStore(store))
		if err != nil {
			return err
		}
		if err := c.Run(ctx, site.URL(0)); err != nil {
			return err
		}
		stats := c.Stats()
		if _, err := fmt.Fprintf(out, "%d pages, %d from the store, %d requests\n", stats.Read, stats.FromStore, len(network.Requests())); err != nil {
			return err
		}
	}
	return nil
}
