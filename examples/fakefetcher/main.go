// Fakefetcher shows how to make code that crawls testable: let the caller choose
// the Fetcher. Here it runs on a fake site, and main_test.go has the tests.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// titles returns the titles of a site's pages, sorted, and fails if any page
// does. In production, fetcher is a &crawler.HTTPFetcher{}.
func titles(ctx context.Context, fetcher crawler.Fetcher, seed string) ([]string, error) {
	c, err := crawler.New(crawler.WithFetcher(fetcher))
	if err != nil {
		return nil, err
	}
	var all []string
	for page, err := range c.Pages(ctx, seed) {
		if err != nil {
			return nil, err
		}
		title, err := page.Select("title")
		if err != nil {
			return nil, err
		}
		all = append(all, title.First().Text())
	}
	slices.Sort(all)
	return all, nil
}

func main() {
	site := crawlertest.Site{
		"https://shop.test/":     {Body: "<title>Shop</title>", Links: []string{"/tea", "/cups"}},
		"https://shop.test/tea":  {Body: "<title>Tea</title>", Links: []string{"/"}},
		"https://shop.test/cups": {Body: "<title>Cups</title>", Links: []string{"/tea"}},
	}
	all, err := titles(context.Background(), site, "https://shop.test/")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", all)
}
