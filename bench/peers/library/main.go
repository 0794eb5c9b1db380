// Library crawls the site at its argument as a first program would: with no
// option, and with a loop over the pages.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/crawler/crawler"
)

func main() {
	c, err := crawler.New()
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range c.Pages(context.Background(), os.Args[1]) {
		if _, isOnePage := errors.AsType[*crawler.Error](err); isOnePage {
			log.Print(err)
		} else if err != nil {
			log.Fatal(err)
		}
	}
}
