package markdown_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
)

func Example() {
	text, err := markdown.Open("text", markdown.Options{Content: markdown.Clean})
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(crawler.WithHandler(text.Handle))
	if err == nil {
		err = c.Run(context.Background(), "https://example.com/")
	}
	if err := errors.Join(err, text.Close()); err != nil {
		log.Fatal(err)
	}
}

func ExampleConvert() {
	page := &crawler.Page{URL: "https://example.com/", Response: crawler.Response{
		Header: http.Header{"Content-Type": {"text/html"}},
		Body:   []byte(`<nav>Menu</nav><h1>Tides</h1><p>They turn <a href="/why">twice a day</a>.`),
	}}
	ctx := context.Background()
	text, err := markdown.Convert(ctx, page, markdown.Options{Content: markdown.Clean, NoLinkTargets: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", text)
	// Output:
	// ---
	// title: "Tides"
	// url: "https://example.com/"
	// ---
	//
	// # Tides
	//
	// They turn twice a day.
}

// An index wants the title apart from the text.
func ExampleConvert_parts() {
	page := &crawler.Page{URL: "https://example.com/", Response: crawler.Response{
		Header: http.Header{"Content-Type": {"text/html"}},
		Body:   []byte(`<title>Tides</title><meta name="author" content="Zoë"><p>They turn twice a day.`),
	}}
	file, err := markdown.Convert(context.Background(), page, markdown.Options{})
	if err != nil {
		log.Fatal(err)
	}
	front, text, _ := strings.Cut(string(file), "\n\n")
	var title string
	if _, err := fmt.Sscanf(front, "---\ntitle: %q", &title); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s", title, text)
	// Output: Tides: They turn twice a day.
}
