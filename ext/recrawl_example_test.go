package ext_test

import (
	"context"
	"errors"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
)

// Each run asks only for what has changed, and deletes what has left the site.
func Example_recrawl() {
	store, err := crawler.OpenDirStore("pages")
	if err != nil {
		log.Fatal(err)
	}
	text, err := markdown.Open("text", markdown.Options{})
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(
		crawler.WithStore(store),
		crawler.WithHandler(text.Handle),
		crawler.WithTrustSitemaps(true),
		crawler.WithPrune(text), // The store is pruned too.
	)
	if err == nil {
		err = c.Run(context.Background(), "https://example.com/")
	}
	// If pages had to be kept, err is crawler.ErrNotPruned and says why.
	if err = errors.Join(err, text.Close(), store.Close()); err != nil {
		log.Fatal(err)
	}
}
