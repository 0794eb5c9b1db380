// Colly crawls the site at its argument with colly, tuned for speed.
package main

import (
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/crawler/crawler/bench/peers/internal/ballast"
)

const parallel = 16

func main() {
	release := ballast.Hold()
	seed, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	c := colly.NewCollector(colly.Async(), colly.AllowedDomains(seed.Hostname()))
	c.WithTransport(&http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 2 * parallel})
	if err := c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: parallel}); err != nil {
		log.Fatal(err)
	}
	c.OnHTML("a[href]", func(e *colly.HTMLElement) {
		// colly would take each fragment for a page of its own.
		if link, _, _ := strings.Cut(e.Attr("href"), "#"); link != "" {
			_ = e.Request.Visit(link) // it fails for every link that is visited already or off the site
		}
	})
	if err := c.Visit(seed.String()); err != nil {
		log.Fatal(err)
	}
	c.Wait()
	release()
}
