package crawler_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

func TestFatalErrorNeverPassesForAPage(t *testing.T) {
	inBubble(t, func(r rig) {
		cause := errors.New("boom")
		for _, fatal := range []*crawler.Error{{}, {Err: cause}} {
			c := r.new(crawler.WithFetcher(site{"/": {Redirect: "/a"}}),
				crawler.WithRedirectHandler(func(context.Context, *crawler.Redirected) error { return fatal }))
			var last error
			for _, last = range c.Pages(r.Context(), hostA) {
				continue
			}
			assert.ErrorIs(r, last, fatal)
			assert.NotErrorAs(r, last, new(*crawler.Error))
			assert.Regexp(r, `redirect from \S+: \w`, last.Error())
		}
	})
}
