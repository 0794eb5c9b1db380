// Linkcheck lists a site's broken links, each with every page and line that has it.
// It checks links to other sites without crawling those.
//
//	go run ./examples/linkcheck [URL]
//
// It exits with 1 if the site at URL has a broken link. With no URL it checks a
// built-in site.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
)

var demo = crawlertest.Site{
	"https://blog.test/":      {Links: []string{"/post", "/about#team", "/gone"}},
	"https://blog.test/post":  {Links: []string{"/gone", "/old", "https://friend.test/", "https://friend.test/lost"}},
	"https://blog.test/about": {Links: []string{"/old"}},
	"https://blog.test/old":   {Redirect: "/gone"},
	"https://friend.test/":    {Links: []string{"/not-our-problem"}},
}

func main() {
	log.SetFlags(0)
	opts := linkcheck.Options{External: true}
	seeds := os.Args[1:]
	if len(seeds) == 0 {
		opts.Fetcher = demo
		seeds = []string{"https://blog.test/"}
	}
	report, err := linkcheck.Check(context.Background(), opts, seeds...)
	if err := errors.Join(err, report.WriteText(os.Stdout)); err != nil {
		log.Fatal(err)
	}
	if len(report.Broken) > 0 && len(os.Args) > 1 {
		os.Exit(1)
	}
}
