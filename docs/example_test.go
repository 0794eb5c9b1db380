// The code that the manual quotes, where no other example has it.
package docs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func shop() crawlertest.Site {
	return crawlertest.Site{
		"/":     {Body: "<h1>Shop</h1> hello world", Links: []string{"/tea", "/gone"}},
		"/tea":  {Header: http.Header{"Content-Type": {"text/html"}}, Body: "<h1>Tea</h1>"},
		"/gone": {Status: http.StatusGone},
	}
}

func Example_events() {
	ctx := context.Background()
	c, err := crawler.New(crawler.WithFetcher(shop()), crawler.WithStrategy(crawler.Serial), crawler.WithPattern(regexp.MustCompile(`hello \w+`)))
	if err != nil {
		log.Fatal(err)
	}

	events, stop := c.Subscribe()
	defer stop()
	var g errgroup.Group
	g.Go(func() error { return c.Run(ctx, "https://shop.test") })

	for event := range events { // closed when Run returns
		switch e := event.(type) {
		case *crawler.Found:
			fmt.Println(e.URL, "says", e.Match)
		case *crawler.Error:
			fmt.Println(e)
		case *crawler.Empty:
			fmt.Println(e.Stats.Read, "pages")
		}
	}
	if err := g.Wait(); err != nil {
		fmt.Println("the crawl stopped:", err)
	}
	// Output:
	// https://shop.test/ says hello world
	// https://shop.test/gone (linked from https://shop.test/): status 410 Gone
	// 2 pages
}

func Example_fromColly() {
	ctx := context.Background()
	printHeadings := func(_ context.Context, page *crawler.Page) error {
		headings, err := page.Select("h1")
		if err != nil {
			return &crawler.Error{Err: err} // this page alone
		}
		for _, h := range headings {
			fmt.Println(page.URL, h.Text())
		}
		return nil
	}
	c, err := crawler.New(crawler.WithFetcher(shop()), crawler.WithHandler(printHeadings))
	if err == nil {
		err = c.Run(ctx, "https://shop.test")
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// https://shop.test/ Shop
	// https://shop.test/tea Tea
}

func crawlSaving(ctx context.Context, dir string, opts ...crawler.Option) (stats crawler.Stats, err error) {
	store, err := crawler.OpenDirStore(dir)
	if err != nil {
		return stats, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	c, err := crawler.New(append(opts, crawler.WithStore(store))...)
	if err != nil {
		return stats, err
	}
	err = c.Run(ctx, "https://shop.test")
	return c.Stats(), err
}

func Example_store() {
	dir, err := os.MkdirTemp("", "saved")
	for i := 0; i < 2 && err == nil; i++ {
		var stats crawler.Stats
		stats, err = crawlSaving(context.Background(), dir, crawler.WithFetcher(shop()))
		fmt.Println(stats.Read, "read,", stats.FromStore, "from the store")
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2 read, 0 from the store
	// 2 read, 2 from the store
}
