// Quickstart prints the size of each page within two links of the URLs that it is given.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/crawler/crawler"
)

func main() {
	c, err := crawler.New(crawler.WithMaxDepth(2))
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range c.Pages(context.Background(), os.Args[1:]...) {
		if err != nil {
			log.Print(err) // names the URL, the page that linked to it, and the cause
			continue
		}
		fmt.Println(page.URL, len(page.Body))
	}
}
