package chrome_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/chrome"
)

func Example() {
	ctx := context.Background()
	browser, err := chrome.New(ctx, chrome.Options{Tabs: 4, WaitFor: "#results"})
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(crawler.WithFetcher(browser), crawler.WithConcurrency(4))
	if err == nil {
		err = c.Run(ctx, "https://example.com/")
	}
	if err := errors.Join(err, browser.Close()); err != nil {
		log.Fatal(err)
	}
}

// With Auto, only the pages that seem to need a browser pay for one.
func Example_auto() {
	ctx := context.Background()
	browser, err := chrome.New(ctx, chrome.Options{Auto: true, Logger: slog.Default()})
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(crawler.WithFetcher(browser), crawler.WithConcurrency(4))
	if err == nil {
		err = c.Run(ctx, "https://example.com/")
	}
	if err := errors.Join(err, browser.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(browser.Stats().Rendered, "pages were rendered")
}
