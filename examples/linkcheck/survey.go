package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/crawler/crawler"
)

// A siteMap is what became of each URL, and who links to it. An Error event
// names only the first page that led to its URL, since a URL is fetched once.
type siteMap struct {
	linkedFrom map[string][]string
	read       map[string]bool
	redirects  map[string]string
	failed     map[string]error
	skipped    map[string]error
}

func survey(ctx context.Context, fetcher crawler.Fetcher, seed string) (*siteMap, error) {
	var home *url.URL // where the seed led; set before any other page is fetched
	c, err := crawler.New(
		crawler.WithFetcher(fetcher),
		crawler.WithScope(func(_, _ *url.URL) bool { return true }), // check links to anywhere,
		crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			at, err := url.Parse(page.URL)
			if err != nil {
				return err
			}
			if page.Parent == "" {
				home = at
			} else if !crawler.SameHost(home, at) {
				page.Links = nil // but go no further from there
			}
			for i := range page.Links {
				page.Links[i].NoFollow = false // a reader can still click it
			}
			return nil
		}),
	)
	if err != nil {
		return nil, err
	}

	events, stop := c.Subscribe()
	defer stop()
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx, seed) }()

	m := &siteMap{map[string][]string{}, map[string]bool{}, map[string]string{}, map[string]error{}, map[string]error{}}
	for event := range events {
		switch e := event.(type) {
		case *crawler.FileRead:
			m.read[e.Page.URL] = true
			for _, link := range e.Page.Links {
				m.linkedFrom[link.URL] = append(m.linkedFrom[link.URL], e.Page.URL)
			}
		case *crawler.Redirected:
			m.redirects[e.URL] = e.To
		case *crawler.Error:
			m.failed[e.URL] = e.Err
		case *crawler.Skipped:
			m.skipped[e.URL] = e.Reason
		}
	}
	return m, <-done
}

var errLoop = errors.New("redirect loop")

// follow returns the URLs that a click on link passes through, and the failure
// at the end of them, if any.
func (m *siteMap) follow(link string) (chain []string, failure error) {
	for !slices.Contains(chain, link) {
		chain = append(chain, link)
		to, redirects := m.redirects[link]
		if m.read[link] { // perhaps after a redirect that set a cookie
			return chain, nil
		} else if m.failed[link] != nil || !redirects {
			return chain, m.failed[link]
		}
		link = to
	}
	return append(chain, link), errLoop
}

func (m *siteMap) report() (text string, broken int) {
	var b strings.Builder
	for _, link := range slices.Sorted(maps.Keys(m.linkedFrom)) {
		chain, failure := m.follow(link)
		route := strings.Join(chain, " -> ")
		// The cause is quoted because a server can have a hand in its text.
		if failure != nil {
			broken++
			fmt.Fprintf(&b, "broken: %s: %q\n", route, failure)
		} else if reason := m.skipped[chain[len(chain)-1]]; reason != nil {
			fmt.Fprintf(&b, "not checked: %s: %q\n", route, reason)
		} else {
			continue
		}
		for _, page := range slices.Sorted(slices.Values(m.linkedFrom[link])) {
			fmt.Fprintf(&b, "  linked from %s\n", page)
		}
	}
	fmt.Fprintf(&b, "%d of %d links are broken\n", broken, len(m.linkedFrom))
	return b.String(), broken
}
