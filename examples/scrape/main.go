// Scrape logs in to a shop, walks its paginated catalogue, and prints each
// product as a line of JSON. The shop is a small one that it serves itself:
//
//	go run ./examples/scrape
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"

	"github.com/crawler/crawler"
)

type product struct {
	Name  string `json:"name"`
	Price string `json:"price"` // only the list shows it
	About string `json:"about"`
}

func main() {
	shop := httptest.NewServer(newShop())
	err := scrape(context.Background(), os.Stdout, shop.URL, "open sesame")
	shop.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func scrape(ctx context.Context, out io.Writer, site, password string) error {
	client, err := logIn(site, password)
	if err != nil {
		return err
	}
	c, err := crawler.New(crawler.WithFetcher(&crawler.HTTPFetcher{Client: client}))
	if err != nil {
		return err
	}
	for page, err := range c.Pages(ctx, site+"/catalogue") {
		if err != nil {
			return err
		}
		page.Links = nil // follow only what is chosen below, and never "Log out"
		if page.Data == "" {
			err = followList(page)
		} else {
			err = printProduct(out, page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logIn returns a client whose jar holds the session's cookie.
func logIn(site, password string) (*http.Client, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Jar: jar}
	resp, err := client.PostForm(site+"/login", url.Values{"user": {"ali"}, "password": {password}})
	if err != nil {
		return nil, err
	}
	if err := resp.Body.Close(); err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("logging in: %s", resp.Status)
	}
	return client, nil
}

// followList leads on to the next list, and to each product with its price.
func followList(page *crawler.Page) error {
	links, err := page.Select("a.product, a[rel=next]")
	for _, a := range links {
		page.Links = append(page.Links, crawler.Link{URL: a.URL("href"), Data: a.Attr("data-price")})
	}
	return err
}

func printProduct(out io.Writer, page *crawler.Page) error {
	name, err := page.Select("h1")
	if err != nil {
		return err
	}
	about, err := page.Select("p.about")
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(product{Name: name.First().Text(), Price: page.Data, About: about.First().Text()})
}
