package ext_test

import (
	"context"
	"errors"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

// This crawl loses no page in a power cut: run it again, and it carries on.
func Example_powerCut() {
	store, err := crawler.OpenDirStore("pages")
	if err != nil {
		log.Fatal(err)
	}
	text, err := markdown.Open("text", markdown.Options{})
	if err != nil {
		log.Fatal(err)
	}
	state, err := diskfrontier.Open("state")
	if err != nil {
		log.Fatal(err)
	}
	state.SyncFirst(func() error { return errors.Join(store.Sync(), text.Sync()) })
	c, err := crawler.New(crawler.WithFrontier(state), crawler.WithStore(store), crawler.WithHandler(text.Handle))
	if err == nil {
		err = c.Run(context.Background(), "https://example.com/")
	}
	// Close the state first, because its last commit syncs the outputs.
	err = errors.Join(err, state.Close(), text.Close(), store.Close())
	if err != nil {
		log.Fatal(err)
	}
}
