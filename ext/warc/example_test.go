package warc_test

import (
	"cmp"
	"context"
	"errors"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/warc"
)

func ExampleOpenReplay() {
	replay, err := warc.OpenReplay("crawl.warc.gz")
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(crawler.WithFetcher(replay), crawler.WithRetries(0), crawler.WithMaxOutage(0))
	if err == nil {
		err = c.Run(context.Background(), "https://example.com/")
	}
	if err := errors.Join(err, replay.Close()); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	archive, err := warc.Open("crawl.warc.gz")
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(
		crawler.WithFetcher(archive.Wrap(&crawler.HTTPFetcher{})),
		crawler.WithHandler(archive.Handle),
		crawler.WithRedirectHandler(archive.HandleRedirect),
	)
	if err == nil {
		err = c.Run(context.Background(), "https://example.com/")
	}
	closeErr := archive.Close() // This repeats the error of a write that ended the run.
	if err := cmp.Or(err, closeErr); err != nil {
		log.Fatal(err)
	}
}
