package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/fstest"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// exampleShop stands in for the network. Leave out WithFetcher to crawl the web.
var exampleShop = crawlertest.Site{
	"https://shop.test/":          {Body: "<h1>Shop</h1>", Links: []string{"/tea/", "/sale", "https://other.test/"}},
	"https://shop.test/tea/":      {Body: "<h1>Tea</h1>", Links: []string{"green", "/"}},
	"https://shop.test/tea/green": {Body: "<h1>Green tea</h1> <b>$4</b>"},
}

func Example() {
	server := httptest.NewServer(crawlertest.Site{
		"/":      {Body: `Home, and <a href="/about">more</a>`},
		"/about": {Body: "About us"},
	})
	defer server.Close()

	c, err := crawler.New()
	if err != nil {
		log.Print(err)
		return
	}
	for page, err := range c.Pages(context.Background(), server.URL) {
		if err != nil {
			log.Print(err)
			continue
		}
		fmt.Println(page.Depth, page.Text())
	}
	// Output:
	// 0 Home, and <a href="/about">more</a>
	// 1 About us
}

func ExampleNew() {
	_, err := crawler.New(crawler.WithConcurrency(0))
	fmt.Println(err)
	// Output: WithConcurrency: 0 is not from 1 to 65536
}

func ExampleCrawler_Pages() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop), crawler.WithStrategy(crawler.Serial))
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range c.Pages(context.Background(), "https://shop.test/") {
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(page.Depth, page.URL)
	}
	// Output:
	// 0 https://shop.test/
	// 1 https://shop.test/tea/
	// 2 https://shop.test/tea/green
	// https://shop.test/sale (linked from https://shop.test/): status 404 Not Found
}

func ExampleCrawler_Run() {
	var links atomic.Int64 // handlers run for several pages at once
	c, err := crawler.New(crawler.WithFetcher(exampleShop), crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
		links.Add(int64(len(page.Links)))
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(context.Background(), "https://shop.test/"); err != nil {
		log.Fatal(err)
	}
	stats := c.Stats()
	fmt.Println(stats.Read, "read,", stats.Failed, "failed,", links.Load(), "links")
	// Output: 3 read, 1 failed, 5 links
}

func ExampleCrawler_Subscribe() {
	files := fstest.MapFS{
		"1.txt": {Data: []byte("hello world!")},
		"2.txt": {Data: []byte("hello my friend")},
	}
	c, err := crawler.New(
		crawler.WithFetcher(crawler.FSFetcher(files)),
		crawler.WithPattern(regexp.MustCompile(`hello \w+`)),
		crawler.WithStrategy(crawler.Serial),
	)
	if err != nil {
		log.Fatal(err)
	}
	events, _ := c.Subscribe() // the channel is closed when Run returns
	done := make(chan error, 1)
	go func() { done <- c.Run(context.Background(), "file:///1.txt", "file:///2.txt", "file:///3.txt") }()

	for event := range events {
		switch e := event.(type) {
		case *crawler.FileRead:
			fmt.Println("read", e.Page.URL)
		case *crawler.Found:
			fmt.Println("found", e.Match)
		case *crawler.Error:
			fmt.Println("error", e.URL, e.Status)
		case *crawler.Empty:
			fmt.Println("empty")
		}
	}
	if err := <-done; err != nil {
		log.Fatal(err)
	}
	// Output:
	// read file:///1.txt
	// found hello world
	// read file:///2.txt
	// found hello my
	// error file:///3.txt 404
	// empty
}

func ExampleOn() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop))
	if err != nil {
		log.Fatal(err)
	}
	failures, _ := crawler.On[*crawler.Error](c)
	var wg sync.WaitGroup
	wg.Go(func() {
		for e := range failures {
			fmt.Println(e.Status, e.URL, "from", e.Parent)
		}
	})
	if err := c.Run(context.Background(), "https://shop.test/"); err != nil {
		log.Fatal(err)
	}
	wg.Wait()
	// Output: 404 https://shop.test/sale from https://shop.test/
}

func ExampleOnce() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop), crawler.WithPattern(regexp.MustCompile(`\$(\d+)`)))
	if err != nil {
		log.Fatal(err)
	}
	first := crawler.Once[*crawler.Found](c) // needs no reader while the crawl runs
	if err := c.Run(context.Background(), "https://shop.test/"); err != nil {
		log.Fatal(err)
	}
	if found, ok := <-first; ok {
		fmt.Println(found.URL, found.Groups[0])
	}
	// Output: https://shop.test/tea/green 4
}

func ExamplePage_Select() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop), crawler.WithMaxDepth(0))
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range c.Pages(context.Background(), "https://shop.test/tea/") {
		if err != nil {
			log.Fatal(err)
		}
		parts, err := page.Select("h1, a")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(parts[0].Text(), parts[1].URL("href"))
	}
	// Output: Tea https://shop.test/tea/green
}

func ExamplePage_Find() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop))
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range c.Pages(context.Background(), "https://shop.test/tea/") {
		if err != nil {
			continue
		}
		if price := page.Find("b").First().Text(); price != "" {
			fmt.Println(page.Find("h1").First().Text(), "costs", price)
		}
	}
	// Output: Green tea costs $4
}

// A list names each product's price, and the product's own page has the rest.
func ExampleRoute() {
	site := crawlertest.Site{
		"/teas":        {Body: `<li><a href="/green">Green</a> <b>$4</b></li> <a href="/about">About</a> <a rel="next" href="/teas?page=2">More</a>`},
		"/teas?page=2": {Body: `<li><a href="/black">Black</a> <b>$3</b></li>`},
		"/green":       {Body: `<h1>Sencha</h1>`},
		"/black":       {Body: `<h1>Assam</h1>`},
	}

	type offer struct{ Price string }
	const list = crawler.Route[int]("list") // Its value is the page's number.
	const product = crawler.Route[offer]("product")

	readList := func(_ context.Context, page *crawler.Page, number int) error {
		for _, row := range page.Find("li") {
			href := row.Find("a").First().URL("href")
			page.Links = append(page.Links, product.Link(href, offer{Price: row.Find("b").First().Text()}))
		}
		for _, next := range page.Find("a[rel=next]") {
			page.Links = append(page.Links, list.Link(next.URL("href"), number+1))
		}
		return nil
	}
	readProduct := func(_ context.Context, page *crawler.Page, o offer) error {
		fmt.Println(page.Find("h1").First().Text(), "costs", o.Price)
		return nil
	}
	opts := []crawler.Option{list.Handle(readList), product.Handle(readProduct), crawler.WithStart(list.Link("https://shop.test/teas", 1))}

	c, err := crawler.New(append(opts, crawler.WithFetcher(site))...)
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range c.Pages(context.Background()) {
		if err != nil {
			log.Print(err)
		}
	}
	// Unordered output:
	// Sencha costs $4
	// Assam costs $3
}

func ExamplePage_Entries() {
	site := crawlertest.Site{"/feed": {Body: `<rss><channel>
		<item><title>New teas</title><link>/news/1</link><pubDate>Mon, 02 Mar 2026 10:00:00 GMT</pubDate></item>
	</channel></rss>`}}
	printEntries := func(_ context.Context, page *crawler.Page) error {
		entries, err := page.Entries()
		for _, entry := range entries {
			fmt.Println(entry.Modified.Format(time.DateOnly), entry.Title, entry.URL)
		}
		return err
	}
	c, err := crawler.New(crawler.WithFetcher(site), crawler.WithHandler(printEntries), crawler.WithMaxDepth(0))
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(context.Background(), "https://shop.test/feed"); err != nil {
		log.Fatal(err)
	}
	// Output: 2026-03-02 New teas https://shop.test/news/1
}

func ExampleStrategy() {
	for _, strategy := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		r := crawlertest.Crawl(context.Background(), []string{"https://shop.test/"},
			crawler.WithFetcher(exampleShop), crawler.WithMaxDepth(1), crawler.WithStrategy(strategy))
		fmt.Println(strategy, r.URLs())
	}
	// Output:
	// serial [https://shop.test/ https://shop.test/tea/]
	// mutex [https://shop.test/ https://shop.test/tea/]
	// channel [https://shop.test/ https://shop.test/tea/]
}

// A handler steers the crawl by editing a page's links.
func ExampleWithHandler() {
	skipGreen := func(_ context.Context, page *crawler.Page) error {
		page.Links = slices.DeleteFunc(page.Links, func(link crawler.Link) bool { return path.Base(link.URL) == "green" })
		return nil
	}
	r := crawlertest.Crawl(context.Background(), []string{"https://shop.test/"}, crawler.WithFetcher(exampleShop), crawler.WithHandler(skipGreen))
	fmt.Println(r.URLs())
	// Output: [https://shop.test/ https://shop.test/tea/]
}

func ExampleWithScope() {
	inTea := crawler.PathPrefix("/tea")
	noQueries := func(from, to *url.URL) bool { return inTea(from, to) && to.RawQuery == "" }
	r := crawlertest.Crawl(context.Background(), []string{"https://shop.test/tea/"}, crawler.WithFetcher(exampleShop), crawler.WithScope(noQueries))
	fmt.Println(r.URLs())
	// Output: [https://shop.test/tea/ https://shop.test/tea/green]
}

func ExampleWithMaxPages() {
	c, err := crawler.New(crawler.WithFetcher(exampleShop), crawler.WithMaxPages(1))
	if err != nil {
		log.Fatal(err)
	}
	err = c.Run(context.Background(), "https://shop.test/")
	fmt.Println(c.Stats().Read, errors.Is(err, crawler.ErrMaxPages))
	// Output: 1 true
}

func ExampleFetcherFunc() {
	echo := crawler.FetcherFunc(func(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
		return &crawler.Response{Body: []byte("you asked for " + req.URL)}, nil
	})
	c, err := crawler.New(crawler.WithFetcher(echo))
	if err != nil {
		log.Fatal(err)
	}
	for page, err := range c.Pages(context.Background(), "https://a.test") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page.Status, page.Text())
	}
	// Output: 200 you asked for https://a.test/
}

func ExampleFSFetcher() {
	public := fstest.MapFS{ // or os.DirFS("public")
		"index.html":      {Data: []byte(`<a href="docs">Docs</a>`)},
		"docs/index.html": {Data: []byte(`<a href="/">Home</a>`)},
	}
	r := crawlertest.Crawl(context.Background(), []string{"file:///"}, crawler.WithFetcher(crawler.FSFetcher(public)))
	fmt.Println(r.URLs())
	// Output: [file:/// file:///docs/]
}

func ExampleTransient() {
	site := crawlertest.Site{"/": crawlertest.Sequence(
		crawlertest.Page{Err: crawler.Transient(errors.New("connection reset"))},
		crawlertest.Page{Body: "back again"},
	)}
	r := crawlertest.Crawl(context.Background(), []string{"https://a.test/"}, crawler.WithFetcher(site))
	fmt.Println(r.Stats.Read, "read after", r.Stats.Retries, "retry")
	// Output: 1 read after 1 retry
}

func ExampleNewMemoryStore() {
	store := crawler.NewMemoryStore()
	for range 2 {
		r := crawlertest.Crawl(context.Background(), []string{"https://shop.test/"}, crawler.WithFetcher(exampleShop), crawler.WithStore(store))
		fmt.Println(r.Stats.Read, "read,", r.Stats.FromStore, "from the store")
	}
	// Output:
	// 3 read, 0 from the store
	// 3 read, 3 from the store
}

func ExampleOpenDirStore() {
	dir, err := os.MkdirTemp("", "pages")
	if err != nil {
		log.Fatal(err)
	}
	store, err := crawler.OpenDirStore(dir)
	if err != nil {
		log.Fatal(err)
	}
	r := crawlertest.Crawl(context.Background(), []string{"https://shop.test/"}, crawler.WithFetcher(exampleShop), crawler.WithStore(store))
	for _, url := range r.URLs() {
		fmt.Println(filepath.ToSlash(strings.TrimPrefix(store.Path(url), dir)))
	}
	if err := errors.Join(r.Err, store.Close(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// /shop.test/index.html
	// /shop.test/tea.html
	// /shop.test/tea/green.html
}

func ExampleTaskQueue() {
	queue := crawler.NewTaskQueue(2)
	var countDown func(n int)
	countDown = func(n int) {
		queue.Push(func(context.Context) error {
			if n == 0 {
				return errors.New("no lift-off")
			}
			fmt.Println(n)
			countDown(n - 1) // a task may push tasks
			return nil
		})
	}
	countDown(3)
	failure := crawler.Once[*crawler.Error](queue)
	err := queue.Run(context.Background())
	fmt.Println("task:", (<-failure).Err)
	fmt.Println("queue:", err)
	// Output:
	// 3
	// 2
	// 1
	// task: no lift-off
	// queue: <nil>
}
