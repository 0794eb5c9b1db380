package crawlertest_test

import (
	"context"
	"fmt"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func ExampleCrawl() {
	site := crawlertest.Site{
		"https://a.test/":     {Links: []string{"/docs", "/gone"}},
		"https://a.test/docs": {Body: "Read me.", Links: []string{"/"}},
	}
	r := crawlertest.Crawl(context.Background(), []string{"https://a.test/"}, crawler.WithFetcher(site))
	fmt.Println(r.URLs(), r.Err)
	for _, e := range crawlertest.Events[*crawler.Error](r) {
		fmt.Println(e.Status, e.URL)
	}
	// Output:
	// [https://a.test/ https://a.test/docs] <nil>
	// 404 https://a.test/gone
}

func ExampleRecorder() {
	rec := crawlertest.NewRecorder(crawlertest.Site{"/": {Links: []string{"/old"}}, "/old": {Redirect: "/new"}, "/new": {}})
	crawlertest.Crawl(context.Background(), []string{"https://a.test/"}, crawler.WithFetcher(rec))
	for _, req := range rec.Requests() {
		fmt.Println(req.Status, req.URL)
	}
	// Output:
	// 404 https://a.test/robots.txt
	// 200 https://a.test/
	// 302 https://a.test/old
	// 200 https://a.test/new
}

func ExampleSequence() {
	site := crawlertest.Site{"/": crawlertest.Sequence(crawlertest.Page{Status: 503}, crawlertest.Page{Body: "back"})}
	for range 3 {
		r := crawlertest.Crawl(context.Background(), []string{"https://a.test/"}, crawler.WithFetcher(site), crawler.WithRetries(0))
		fmt.Println(r.Stats.Read, "read,", r.Stats.Failed, "failed")
	}
	// Output:
	// 0 read, 1 failed
	// 1 read, 0 failed
	// 1 read, 0 failed
}

func ExampleRandomSite() {
	site := crawlertest.RandomSite{Seed: 1, Pages: 1000, Links: 10}
	r := crawlertest.Crawl(context.Background(), []string{site.URL(0)}, crawler.WithFetcher(site))
	fmt.Println(r.Stats.Read, "pages")
	// Output: 1000 pages
}

func ExampleTourFunc() {
	fetch := func(url string) (body string, urls []string, err error) {
		switch url {
		case "https://go.test/":
			return "Home", []string{"https://go.test/pkg/", "https://go.test/cmd/"}, nil
		case "https://go.test/pkg/":
			return "Packages", []string{"https://go.test/"}, nil
		}
		return "", nil, fmt.Errorf("not found: %s", url)
	}
	r := crawlertest.Crawl(context.Background(), []string{"https://go.test/"}, crawler.WithFetcher(crawlertest.TourFunc(fetch)))
	fmt.Println(r.URLs())
	fmt.Println(crawlertest.Events[*crawler.Error](r)[0].Err)
	// Output:
	// [https://go.test/ https://go.test/pkg/]
	// not found: https://go.test/cmd/
}
