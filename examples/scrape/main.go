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

	"github.com/crawler/crawler"
)

type product struct{ Name, Price string }

// Each kind of page has a route. The crawl follows only the links that the handlers
// add, and so never "Sign out".
const (
	apiPage    = crawler.Route[struct{}]("api")
	searchPage = crawler.Route[string]("search") // Its value is the word to search for.
)

func main() {
	shop := startShop(4) // A session expires after four pages.
	err := scrape(context.Background(), json.NewEncoder(os.Stdout), shop.URL, "open sesame")
	shop.Close()
	if err != nil {
		log.Fatal(err)
	}
}

type scraper struct {
	out      *json.Encoder
	password string
}

func scrape(ctx context.Context, out *json.Encoder, site, password string) error {
	s := scraper{out: out, password: password}
	c, err := crawler.New(
		crawler.WithStrategy(crawler.Serial), // No other page then comes between a form and its sending.
		crawler.WithHandler(s.signIn),        // It sees every page first.
		apiPage.Handle(s.readAPI),
		searchPage.Handle(s.readSearch),
		crawler.WithStart(searchPage.Link(site, "lamp"), apiPage.Link(site+"/api/products", struct{}{})),
	)
	if err != nil {
		return err
	}
	for _, err := range c.Pages(ctx) {
		if err != nil {
			return err // A list with a page missing is no use, so one failure ends the crawl.
		}
	}
	return nil
}

// signIn sends the login form if the shop shows that in place of the page.
func (s scraper) signIn(_ context.Context, page *crawler.Page) error {
	forms := page.Find("form#login")
	if len(forms) == 0 {
		return nil
	}
	if page.Data == "login" {
		return errors.New("the shop refused the password")
	}
	login, err := forms[0].Submit(url.Values{"user": {"ali"}, "password": {s.password}}) // It adds the hidden token.
	if err != nil {
		return err
	}
	login.Data = "login"
	login.Urgent = true
	page.Links = append(page.Links, login)
	return &crawler.Error{Err: crawler.Transient(errors.New("signed out"))} // Fetch this page again.
}

func (s scraper) readAPI(_ context.Context, page *crawler.Page, _ struct{}) error {
	var list struct {
		Products []product
		Next     string
	}
	if err := json.Unmarshal(page.Body, &list); err != nil {
		return err
	}
	for _, p := range list.Products {
		if err := s.out.Encode(p); err != nil {
			return err
		}
	}
	if list.Next != "" {
		page.Links = append(page.Links, apiPage.Link(list.Next, struct{}{}))
	}
	return nil
}

// readSearch reads the home page or a page of results. Each has the form for the next.
func (s scraper) readSearch(_ context.Context, page *crawler.Page, word string) error {
	for _, item := range page.Find("li.product") {
		if err := s.out.Encode(product{Name: item.Text(), Price: item.Attr("data-price")}); err != nil {
			return err
		}
	}
	for _, form := range page.Find("form#search") {
		next, err := form.Submit(url.Values{"q": {word}})
		if err != nil {
			return err
		}
		next.Data = searchPage.Link(next.URL, word).Data // The answer goes to this route.
		page.Links = append(page.Links, next)
	}
	return nil
}
