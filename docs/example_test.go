// The code that the manual quotes, where no other example has it.
package docs_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func shop() crawlertest.Site {
	return crawlertest.Site{
		"/":     {Body: "<h1>Shop</h1> hello world", Links: []string{"/tea", "/gone"}},
		"/tea":  {Header: http.Header{"Content-Type": {"text/html"}}, Body: "<h1>Tea</h1>"},
		"/gone": {Status: http.StatusGone},
	}
}

func Example_events() {
	ctx := context.Background()
	c, err := crawler.New(crawler.WithFetcher(shop()), crawler.WithStrategy(crawler.Serial), crawler.WithPattern(regexp.MustCompile(`hello \w+`)))
	if err != nil {
		log.Fatal(err)
	}

	events, stop := c.Subscribe()
	defer stop()
	var g errgroup.Group
	g.Go(func() error { return c.Run(ctx, "https://shop.test") })

	for event := range events { // closed when Run returns
		switch e := event.(type) {
		case *crawler.Found:
			fmt.Println(e.URL, "says", e.Match)
		case *crawler.Error:
			fmt.Println(e)
		case *crawler.Empty:
			fmt.Println(e.Stats.Read, "pages")
		}
	}
	if err := g.Wait(); err != nil {
		fmt.Println("the crawl stopped:", err)
	}
	// Output:
	// https://shop.test/ says hello world
	// https://shop.test/gone (linked from https://shop.test/): status 410 Gone
	// 2 pages
}

func Example_fromColly() {
	ctx := context.Background()
	printHeadings := func(_ context.Context, page *crawler.Page) error {
		for _, h := range page.Find("h1") {
			fmt.Println(page.URL, h.Text())
		}
		return nil
	}
	c, err := crawler.New(crawler.WithFetcher(shop()), crawler.WithHandler(printHeadings))
	if err == nil {
		err = c.Run(ctx, "https://shop.test")
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// https://shop.test/ Shop
	// https://shop.test/tea Tea
}

func crawlSaving(ctx context.Context, dir string, opts ...crawler.Option) (stats crawler.Stats, err error) {
	store, err := crawler.OpenDirStore(dir)
	if err != nil {
		return stats, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	c, err := crawler.New(append(opts, crawler.WithStore(store))...)
	if err != nil {
		return stats, err
	}
	err = c.Run(ctx, "https://shop.test")
	return c.Stats(), err
}

func Example_store() {
	dir, err := os.MkdirTemp("", "saved")
	for i := 0; i < 2 && err == nil; i++ {
		var stats crawler.Stats
		stats, err = crawlSaving(context.Background(), dir, crawler.WithFetcher(shop()))
		fmt.Println(stats.Read, "read,", stats.FromStore, "from the store")
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 2 read, 0 from the store
	// 2 read, 2 from the store
}

// printEvents runs a crawl, and prints its events without the address of the site.
func printEvents(site string, opts ...crawler.Option) {
	c, err := crawler.New(append(opts, crawler.WithStrategy(crawler.Serial))...)
	if err != nil {
		log.Fatal(err)
	}
	events, _ := c.Subscribe()
	var g errgroup.Group
	g.Go(func() error { return c.Run(context.Background(), site) })
	for event := range events {
		fmt.Println(strings.ReplaceAll(event.String(), site, ""))
	}
	if err := g.Wait(); err != nil {
		fmt.Println(err)
	}
}

func Example_redirectToLogin() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("password") == "sesame" {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
		} else if _, err := r.Cookie("session"); err != nil && r.URL.Path == "/" {
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	}))
	defer server.Close()
	loginURL := server.URL + "/login"

	web := &crawler.HTTPFetcher{} // The crawl and the login share its cookies.
	logIn := func(ctx context.Context, r *crawler.Redirected) error {
		to, _, _ := strings.Cut(r.To, "?") // The query may name the page to go back to.
		if to != loginURL {
			return nil
		}
		header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
		_, err := web.Fetch(ctx, &crawler.Request{URL: loginURL, Method: "POST", Header: header, Body: []byte("password=sesame")})
		if err != nil {
			return err
		}
		return &crawler.Error{Err: crawler.Transient(errors.New("signed out"))}
	}
	opts := []crawler.Option{crawler.WithFetcher(web), crawler.WithRedirectHandler(logIn)}
	printEvents(server.URL, opts...)
	// Output:
	// read /
	// done: 1 read, 0 redirected, 0 skipped, 0 failed
}

func Example_token() {
	var issued atomic.Int32
	currentToken := func(context.Context) (string, error) { return fmt.Sprint("token", issued.Add(1)), nil }
	site := crawlertest.Site{"/": {Links: []string{"https://other.test/"}}}
	showToken := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		fmt.Printf("%s %q\n", req.URL, req.Header.Get("Authorization"))
		return site.Fetch(ctx, req)
	})

	authorize := crawler.WithHeaderFunc(func(ctx context.Context, _ string, h http.Header) error {
		token, err := currentToken(ctx)
		h.Set("Authorization", "Bearer "+token)
		return crawler.Transient(err)
	})
	c, err := crawler.New(authorize, crawler.WithFetcher(showToken), crawler.WithScope(func(_, _ *url.URL) bool { return true }))
	if err == nil {
		err = c.Run(context.Background(), "https://shop.test")
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// https://shop.test/robots.txt "Bearer token1"
	// https://shop.test/ "Bearer token2"
	// https://other.test/robots.txt ""
	// https://other.test/ ""
}

func Example_bodies() {
	site := crawlertest.Site{
		"/":         {Links: []string{"/film.mp4", "/all.zip"}},
		"/film.mp4": {Header: http.Header{"Content-Type": {"video/mp4"}}, Body: "a film"},
		"/all.zip":  {Header: http.Header{"Content-Type": {"application/zip"}}, Body: "an archive"},
	}

	noVideo := crawler.WithResponseFilter(func(_ string, h http.Header) bool {
		return !strings.HasPrefix(h.Get("Content-Type"), "video/")
	})
	isZip := func(_ string, h http.Header) bool { return h.Get("Content-Type") == "application/zip" }
	hashZips := crawler.WithStream(isZip, func(_ context.Context, page *crawler.Page, body io.Reader) error {
		sum := sha256.New()
		if _, err := io.Copy(sum, body); err != nil {
			return err
		}
		fmt.Printf("%s %.4x\n", page.URL, sum.Sum(nil))
		return nil
	})
	c, err := crawler.New(crawler.WithFetcher(site), noVideo, hashZips)
	if err == nil {
		err = c.Run(context.Background(), "https://shop.test")
	}
	fmt.Println(c.Stats().Skipped, "skipped; error:", err)
	// Output:
	// https://shop.test/all.zip 9e691d5a
	// 1 skipped; error: <nil>
}

func Example_hostLimits() {
	gentle := crawler.WithHostLimits(func(host string) crawler.HostLimits {
		if host == "shop.test" {
			return crawler.HostLimits{Delay: 100 * time.Millisecond}
		}
		return crawler.HostLimits{} // The crawl's own settings hold.
	})
	start := time.Now()
	printEvents("https://shop.test", gentle, crawler.WithFetcher(shop()))
	fmt.Println(time.Since(start) >= 300*time.Millisecond)
	// Output:
	// read /
	// read /tea
	// failed /gone (linked from /): status 410 Gone
	// done: 2 read, 0 redirected, 0 skipped, 1 failed
	// true
}
