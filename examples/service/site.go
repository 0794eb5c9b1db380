package main

import (
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/crawler/crawler/crawlertest"
)

// serveDemoSite serves a slow site until the process ends, so that there is time
// to watch a crawl and to stop it.
func serveDemoSite(address string) {
	log.Fatal(http.ListenAndServe(address, newSite(500*time.Millisecond)))
}

const articles = 20

// newSite returns a home page and its articles, each of which takes so long to come.
func newSite(delay time.Duration) crawlertest.Site {
	site := crawlertest.Site{}
	var home crawlertest.Page
	for i := range articles {
		path := fmt.Sprint("/article/", i)
		site[path] = crawlertest.Page{Body: "An article.", Delay: delay}
		home.Links = append(home.Links, path)
	}
	site["/"] = home
	return site
}
