package markdown_test

import (
	"context"
	"errors"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
)

func Example() {
	text, err := markdown.Open("text", markdown.Options{Selector: "article"})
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
