// Tutorial prints the prices of a small shop. docs/tutorial.md explains it step by step.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

var shop = crawlertest.Site{
	"/":       {Links: []string{"/tea", "/coffee", "/cocoa", "/cart"}},
	"/tea":    {Body: `<h1>Tea</h1> <p class="price">3.50</p>`, Links: []string{"/"}},
	"/coffee": {Body: `<h1>Coffee</h1> <p class="price">4.20</p>`, Links: []string{"/tea"}},
	"/cart":   {Body: `<h1>Your cart</h1> <p class="price">0.00</p>`},
}

func main() {
	server := httptest.NewServer(shop)
	err := prices(context.Background(), os.Stdout, server.URL)
	server.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func prices(ctx context.Context, out io.Writer, seed string, opts ...crawler.Option) error {
	c, err := crawler.New(append(opts, crawler.WithMaxDepth(3))...)
	if err != nil {
		return err
	}
	for page, err := range c.Pages(ctx, seed) {
		if failure, ok := errors.AsType[*crawler.Error](err); ok {
			log.Print(failure) // One page failed, and the crawl goes on.
			continue
		} else if err != nil {
			return err // The whole crawl failed.
		}
		page.Links = slices.DeleteFunc(page.Links, isCart)
		if err := printPrice(out, page); err != nil {
			return err
		}
	}
	return nil
}

func isCart(link crawler.Link) bool { return strings.HasSuffix(link.URL, "/cart") }

func printPrice(out io.Writer, page *crawler.Page) error {
	price := page.Find(".price").First().Text()
	if price == "" {
		return nil
	}
	_, err := fmt.Fprintln(out, page.Find("h1").First().Text(), "costs", price)
	return err
}
