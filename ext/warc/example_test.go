package warc_test

import (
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
	c, err := crawler.New(crawler.WithFetcher(replay))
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
	if err := errors.Join(err, archive.Close()); err != nil {
		log.Fatal(err)
	}
}
