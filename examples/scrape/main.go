// Scrape signs in to a shop that it serves itself, and again whenever its session
// expires. It pages through a JSON API and a POST search, and prints the products.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/url"
	"os"
	"strings"

	"github.com/crawler/crawler"
)

type product struct{ Name, Price string }

func main() {
	shop := startShop(4) // A session expires after four pages.
	err := scrape(context.Background(), json.NewEncoder(os.Stdout), shop.URL, "open sesame")
	shop.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func scrape(ctx context.Context, out *json.Encoder, site, password string) error {
	c, err := crawler.New(
		crawler.WithStrategy(crawler.Serial), // No other page then comes between a form and its sending.
		crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			page.Links = nil // Follow only the links that we add, and never "Sign out".
			return signIn(page, password)
		}))
	if err != nil {
		return err
	}
	for page, err := range c.Pages(ctx, site, site+"/api/products") { // It gets what signIn lets through.
		if err != nil {
			return err
		}
		read := readSearch
		if strings.Contains(page.URL, "/api/") {
			read = readAPI
		}
		if err := read(page, out); err != nil {
			return err
		}
	}
	return nil
}

// signIn sends the login form if the shop shows that in place of the page.
func signIn(page *crawler.Page, password string) error {
	forms, err := page.Select("form#login")
	if err != nil || len(forms) == 0 {
		return err
	} else if page.Data == "login" {
		return errors.New("the shop refused the password")
	}
	login, err := forms[0].Submit(url.Values{"user": {"ali"}, "password": {password}}) // It adds the hidden token.
	if err != nil {
		return err
	}
	login.Data, login.Urgent = "login", true
	page.Links = append(page.Links, login)
	return &crawler.Error{Err: crawler.Transient(errors.New("signed out"))} // Fetch this page again.
}

func readAPI(page *crawler.Page, out *json.Encoder) error {
	var list struct {
		Products []product
		Next     string
	}
	err := json.Unmarshal(page.Body, &list)
	for _, p := range list.Products {
		err = errors.Join(err, out.Encode(p))
	}
	if list.Next != "" {
		page.Links = append(page.Links, crawler.Link{URL: list.Next})
	}
	return err
}

// readSearch reads the home page or a page of results. Each has the form for the next.
func readSearch(page *crawler.Page, out *json.Encoder) error {
	results, err := page.Select("li.product")
	for _, li := range results {
		err = errors.Join(err, out.Encode(product{Name: li.Text(), Price: li.Attr("data-price")}))
	}
	forms, formErr := page.Select("form#search")
	if err = errors.Join(err, formErr); err != nil || len(forms) == 0 {
		return err
	}
	next, err := forms[0].Submit(url.Values{"q": {"lamp"}})
	page.Links = append(page.Links, next)
	return err
}
