package chrome

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

// These tests are inside the package, because a browser cannot run in virtual time.

// An origin answers after a second, and counts its downloads.
type origin struct {
	resp      crawler.Response
	downloads atomic.Int32
}

func (o *origin) download() (*crawler.Response, error) {
	o.downloads.Add(1)
	time.Sleep(time.Second)
	resp := o.resp
	resp.FetchedAt = time.Now()
	return &resp, nil
}

func (o *origin) ask(t *testing.T, c *cache, url string) {
	_, err := c.get(t.Context(), cacheKey{url: url}, o.download)
	assert.NoError(t, err)
}

func TestWhatIsCachedForAMinute(t *testing.T) {
	for lines, kept := range map[string]bool{
		"":                                       true,
		"Cache-Control: public, max-age=61":      true,
		`Cache-Control: MAX-AGE="61"`:            true,
		"Cache-Control: max-age=1000000000000":   true,
		"Cache-Control: max-age=61\nExpires: 0":  true,
		"Expires: Fri, 01 Jan 2100 00:00:00 GMT": true,
		"Vary: Accept-Encoding, Cookie":          true,

		"Cache-Control: max-age=60":                      false,
		"Cache-Control: max-age=100\nAge: 50":            false,
		"Cache-Control: max-age=soon":                    false,
		"Cache-Control: max-age=-1":                      false,
		"Cache-Control: No-Store":                        false,
		"Cache-Control: max-age=99,no-cache":             false,
		"Cache-Control: public\nCache-Control: no-cache": false,
		`Cache-Control: private="X-User"`:                false,
		"Expires: 0":                                     false,
		"Set-Cookie: a=1":                                false,
		"Vary: *":                                        false,
		"Vary: Origin, Referer":                          false,
	} {
		synctest.Test(t, func(t *testing.T) {
			o := &origin{resp: crawler.Response{Status: http.StatusOK, Header: http.Header{}}}
			for line := range strings.Lines(lines) {
				name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
				o.resp.Header.Add(name, value)
			}
			c := newCache(maxCacheBytes)
			o.ask(t, c, "a")
			time.Sleep(time.Minute)
			o.ask(t, c, "a")
			assert.Equal(t, kept, o.downloads.Load() == 1, lines)
		})
	}
}

func TestTabsThatMissTogetherShareOnlyWhatMayBeCached(t *testing.T) {
	for status, want := range map[int]int32{http.StatusOK: 1, http.StatusNotFound: 5} {
		synctest.Test(t, func(t *testing.T) {
			o := &origin{resp: crawler.Response{Status: status}}
			c := newCache(maxCacheBytes)
			began := time.Now()
			var tabs sync.WaitGroup
			for range 5 {
				tabs.Go(func() { o.ask(t, c, "a") })
			}
			tabs.Wait()
			assert.Equal(t, want, o.downloads.Load())
			assert.LessOrEqual(t, time.Since(began), 2*time.Second, "they do not go one by one")
		})
	}
}

func TestATabThatGivesUpDoesNotFailAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(maxCacheBytes)
		var first sync.WaitGroup
		defer first.Wait()
		first.Go(func() {
			_, err := c.get(t.Context(), cacheKey{url: "a"}, func() (*crawler.Response, error) {
				time.Sleep(time.Second)
				return nil, context.Canceled
			})
			assert.ErrorIs(t, err, context.Canceled)
		})
		synctest.Wait()
		o := &origin{resp: crawler.Response{Status: http.StatusOK}}
		o.ask(t, c, "a")
		assert.EqualValues(t, 1, o.downloads.Load())
	})
}

func TestTheCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &origin{resp: crawler.Response{Status: http.StatusOK, Body: make([]byte, 30_000)}}
		c := newCache(100_000)
		for i := range 20 {
			o.ask(t, c, fmt.Sprint(i))
			o.ask(t, c, "favourite")
		}
		assert.Len(t, c.copies, 3)
		assert.EqualValues(t, 21, o.downloads.Load())
	})
}

func TestWhatAutoLearnsIsBounded(t *testing.T) {
	s := newSampler()
	for i := range 120_000 {
		s.clear([]trait{{byte(i), byte(i >> 8), byte(i >> 16)}})
	}
	assert.InDelta(t, 100_000, len(s.records), 5000)
}
