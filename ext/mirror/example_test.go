package mirror_test

import (
	"cmp"
	"context"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/mirror"
)

func Example() {
	site, err := mirror.Open("mirror")
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(
		crawler.WithAssets(true),
		crawler.WithHandler(site.Handle),
		crawler.WithRedirectHandler(site.HandleRedirect),
	)
	if err != nil {
		log.Fatal(err)
	}
	err = c.Run(context.Background(), "https://example.com/")
	closeErr := site.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		log.Fatal(err)
	}
}

func ExampleOpenWith() {
	site, err := mirror.OpenWith("mirror", mirror.Options{NoScripts: true})
	if err != nil {
		log.Fatal(err)
	}
	// Crawl as in the package's example, and then finish the links.
	if err := site.Close(); err != nil {
		log.Fatal(err)
	}
}
