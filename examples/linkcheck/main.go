// Linkcheck lists a site's broken links, each with every page that has it. It
// follows redirects, and checks links to other sites without crawling those.
//
//	go run ./examples/linkcheck [URL]
//
// It exits with 1 if the site at URL has a broken link. With no URL it checks a
// built-in site.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

var demo = crawlertest.Site{
	"https://blog.test/":      {Links: []string{"/post", "/about", "/gone"}},
	"https://blog.test/post":  {Links: []string{"/gone", "/old", "https://friend.test/", "https://friend.test/lost"}},
	"https://blog.test/about": {Links: []string{"/old"}},
	"https://blog.test/old":   {Redirect: "/gone"},
	"https://friend.test/":    {Links: []string{"/not-our-problem"}},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 {
		log.Fatal("usage: linkcheck [URL]")
	}
	seed, fetcher, isDemo := "https://blog.test/", crawler.Fetcher(demo), len(os.Args) == 1
	if !isDemo {
		seed, fetcher = os.Args[1], &crawler.HTTPFetcher{}
	}
	site, err := survey(context.Background(), fetcher, seed)
	if err != nil {
		log.Fatal(err)
	}
	report, broken := site.report()
	fmt.Print(report)
	if broken > 0 && !isDemo {
		os.Exit(1)
	}
}
