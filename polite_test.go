package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func robotsTxt(rules string) page { return page{Body: "User-agent: *\n" + rules, Delay: time.Second} }

func anywhere(_, _ *url.URL) bool { return true }

func TestRobotsIsFetchedOncePerOrigin(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(40, page{Delay: time.Second})
		s["/"] = to(append(append(numbered("/%d", 20), numbered("http://a.test/%d", 20)...), "/no", "http://a.test/no")...)
		s["/no"], s[hostA+"/robots.txt"] = page{}, robotsTxt("Disallow: /no")
		o := r.crawlFrom(append(numbered(hostA+"/%d", 5), hostA), s, crawler.WithConcurrency(32), crawler.WithHostConcurrency(32))
		assert.Equal(r, 1, o.Count(hostA+"/robots.txt"))
		assert.Equal(r, 1, o.Count("http://a.test/robots.txt"))
		assert.Zero(r, o.Count(hostA+"/no"))
		assert.Len(r, o.URLs(), 42)
		assert.Equal(r, 1, o.Stats.Skipped)
		assert.Contains(r, o.Requests()[0].Header.Get("User-Agent"), "crawler/")
	})
}

func TestRobotsIsRefreshedDaily(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(100, page{Delay: 5 * time.Hour})
		s["/robots.txt"] = crawlertest.Sequence(robotsTxt(""), robotsTxt("Disallow: /"))
		o := r.crawl(s, crawler.WithTimeout(6*time.Hour))
		assert.Equal(r, 2, o.Count(hostA+"/robots.txt"))
		assert.Positive(r, o.Stats.Skipped)
		requests := o.pageRequests()
		assert.Less(r, requests[len(requests)-1].Start.Sub(requests[0].Start), 24*time.Hour)
	})
}

func TestRobotsAnswers(t *testing.T) {
	hops := func(n int) site {
		s := site{"/robots.txt": {Redirect: hostB + "/1"}, fmt.Sprint("/", n): robotsTxt("Disallow: /")}
		for i := 1; i < n; i++ {
			s[fmt.Sprint("/", i)] = page{Redirect: fmt.Sprint("/", i+1)}
		}
		return s
	}
	for name, c := range map[string]struct {
		site site
		want error
	}{
		"404":            {site{}, nil},
		"403":            {site{"/robots.txt": {Status: 403, Body: "User-agent: *\nDisallow: /"}}, nil},
		"a plain error":  {site{"/robots.txt": {Err: errors.New("not found")}}, nil},
		"503":            {site{"/robots.txt": {Status: 503}}, crawler.ErrRobotsUnreachable},
		"maintenance":    {site{"/robots.txt": {Status: 503, Header: header("Retry-After", "3600")}}, crawler.ErrRobotsUnreachable},
		"501":            {site{"/robots.txt": {Status: 501}}, crawler.ErrRobotsUnreachable},
		"429":            {site{"/robots.txt": {Status: 429}}, crawler.ErrRobotsUnreachable},
		"no answer":      {site{"/robots.txt": {Hang: true}}, crawler.ErrRobotsUnreachable},
		"five redirects": {hops(5), crawler.ErrDisallowed},
		"six redirects":  {hops(6), nil},
		"endless delay":  {site{"/robots.txt": robotsTxt("Crawl-delay: 3601")}, crawler.ErrWaitTooLong},
	} {
		t.Run(name, func(t *testing.T) {
			c.site["/"] = page{}
			inBubble(t, func(r rig) {
				o := r.crawl(c.site, crawler.WithMaxBytes(1))
				assert.ErrorIs(r, o.Err, c.want)
				assert.Equal(r, c.want == nil, o.Count(hostA) == 1)
				assert.LessOrEqual(r, o.Count(hostA+"/robots.txt"), 3)
			})
		})
	}
}

func TestRobotsRecovers(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/robots.txt": crawlertest.Sequence(page{Status: 503}, robotsTxt("Disallow: /no")), "/": to("/no")})
		r.ends(o, "read /", "skipped /no")
	})
}

func TestIgnoringRobots(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{
			"/robots.txt": {Body: "User-agent: mybot\nDisallow: /no"},
			"/":           {Body: `<a rel=nofollow href=/rel></a>`, Links: []string{"/no", "/meta", "/header"}},
			"/meta":       {Body: `<meta name=robots content=nofollow>`, Links: []string{"/1"}},
			"/header":     {Header: header("X-Robots-Tag", "mybot: nofollow"), Links: []string{"/2"}},
			"/rel":        {}, "/no": {}, "/1": {}, "/2": {},
		}
		agent := crawler.WithUserAgent("MyBot/2 (+https://a.test)")
		r.ends(r.crawl(s, agent), "read /", "read /meta", "read /header", "skipped /no")
		o := r.crawl(s, agent, crawler.WithRobots(false))
		assert.Len(r, o.URLs(), 7)
		assert.Len(r, o.Requests(), 7)
	})
}

func TestDelayCountsFromTheEndOfARequest(t *testing.T) {
	for _, c := range []struct {
		rules        string
		option, want time.Duration
	}{
		{"Crawl-delay: 2", 0, 2 * time.Second},
		{"Crawl-delay: 0.25", time.Millisecond, 250 * time.Millisecond},
		{"Crawl-delay: 1", time.Minute, time.Minute},
	} {
		inBubble(t, func(r rig) {
			s := fan(10, page{Delay: time.Second})
			s["/robots.txt"] = robotsTxt(c.rules)
			requests := r.crawl(s, crawler.WithConcurrency(8), crawler.WithDelay(c.option)).Requests()
			require.Len(r, requests, 12)
			for i, req := range requests[1:] {
				assert.Equal(r, c.want, req.Start.Sub(requests[i].End))
			}
		})
	}
}

func TestDelayLongerThanRobotsLasts(t *testing.T) {
	inBubble(t, func(r rig) {
		r.ends(r.crawl(fan(1, page{}), crawler.WithDelay(48*time.Hour)), "read /", "read /0")
	})
}

func TestOneHostNeverHoldsUpAnother(t *testing.T) {
	for name, slow := range map[string]page{"delayed": robotsTxt("Crawl-delay: 10"), "slow robots.txt": {Delay: 20 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				if r.strategy == crawler.Serial {
					r.Skip("it makes one request at a time")
				}
				s, start := fan(1000, page{}), time.Now()
				s[hostA+"/robots.txt"] = slow
				o := r.crawlFrom(append(numbered(hostA+"/%d", 1000), numbered(hostB+"/%d", 10)...), s, crawler.WithConcurrency(4))
				assert.Len(r, o.URLs(), 1010)
				for _, req := range o.Requests() {
					if strings.HasPrefix(req.URL, hostB) {
						assert.Equal(r, start, req.End)
					}
				}
			})
		})
	}
}

func TestRetryAfterPausesTheHost(t *testing.T) {
	for _, asDate := range []bool{false, true} {
		inBubble(t, func(r rig) {
			start, h := time.Now(), header("Retry-After", "7")
			if asDate { // by a clock that is a day slow
				then := start.Add(-24 * time.Hour).UTC()
				h = header("Date", then.Format(http.TimeFormat), "Retry-After", then.Add(7*time.Second).Format(http.TimeFormat))
			}
			s := fan(20, page{Delay: time.Second})
			s[hostA+"/x"] = crawlertest.Sequence(page{Status: 429, Header: h, Delay: time.Millisecond}, page{})
			s["/"] = to(append(append([]string{"/x"}, numbered("/%d", 20)...), numbered(hostB+"/%d", 20)...)...)
			o := r.crawl(s, crawler.WithScope(anywhere), crawler.WithConcurrency(6))
			assert.Len(r, o.URLs(), 42)

			var refused time.Time
			duringPause := map[bool]int{}
			for _, req := range o.Requests() {
				if req.Status == 429 {
					refused = req.End
				}
				if since := req.Start.Sub(refused); !refused.IsZero() && since > 0 && since < 7*time.Second {
					duringPause[strings.HasPrefix(req.URL, hostA)]++
				}
			}
			assert.Zero(r, duringPause[true])
			if r.strategy == crawler.Channel { // under Mutex, /x may come last
				assert.Positive(r, duringPause[false], "B goes on")
			}
		})
	}
}

func TestRetryAfterPastTheCap(t *testing.T) {
	inBubble(t, func(r rig) {
		start := time.Now()
		o := r.crawl(fan(5, page{Status: 503, Header: header("Retry-After", "99999999999999999999")}), crawler.WithHostConcurrency(1))
		assert.Zero(r, time.Since(start))
		assert.Len(r, o.requested(), 2, "the host is left alone")
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 5)
		for _, failure := range failures {
			assert.ErrorIs(r, failure, crawler.ErrWaitTooLong)
			assert.ErrorContains(r, failure, "1h0m0s")
		}
	})
}

func TestWhatIsRetried(t *testing.T) {
	inBubble(t, func(r rig) {
		for status, want := range map[int]int{408: 3, 429: 3, 500: 3, 502: 3, 503: 3, 504: 3, 400: 1, 404: 1, 501: 1} {
			o := r.crawl(site{"/": {Status: status}})
			assert.Equal(r, want, o.Count(hostA), status)
			assert.Equal(r, want, r.failure(o, "/").Attempts)
			assert.Equal(r, status, r.failure(o, "/").Status)
		}
		assert.Equal(r, 1, r.crawl(site{"/": {Err: errors.New("final")}}).Count(hostA))

		requests := r.crawl(site{"/": {Status: 500}}, crawler.WithRetries(4)).pageRequests()
		require.Len(r, requests, 5)
		for i, req := range requests[1:] {
			assert.InEpsilon(r, 500*time.Millisecond<<i, req.Start.Sub(requests[i].End), 0.25)
		}
	})
}

// server can serve so many requests at once. It queues the rest, or refuses them.
func server(pages site, capacity int, refuses bool, inFlight *[]int32) crawler.Fetcher {
	slots, log := make(chan struct{}, capacity), make(chan struct{}, 1)
	var open atomic.Int32
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		n := open.Add(1)
		defer open.Add(-1)
		log <- struct{}{}
		*inFlight = append(*inFlight, n)
		<-log
		if refuses && int(n) > capacity {
			return &crawler.Response{Status: http.StatusServiceUnavailable}, nil
		}
		slots <- struct{}{}
		defer func() { <-slots }()
		return pages.Fetch(ctx, req)
	})
}

func TestAdaptiveConcurrency(t *testing.T) {
	const latency = 100 * time.Millisecond
	for _, capacity := range []int{2, 8, 32} {
		for _, refuses := range []bool{false, true} {
			t.Run(fmt.Sprint(capacity, " refuses=", refuses), func(t *testing.T) {
				inBubble(t, func(r rig) {
					if r.strategy == crawler.Serial {
						r.Skip("it makes one request at a time")
					}
					pages := 150 * capacity
					s := fan(pages, page{})
					for i, path := range s["/"].Links { // from 80 to 120 ms
						s[path] = page{Delay: latency + time.Duration(i*7919%41-20)*time.Millisecond}
					}
					var inFlight []int32
					o := r.crawl(server(s, capacity, refuses, &inFlight), crawler.WithAdaptiveHostConcurrency(true), crawler.WithConcurrency(128))
					assert.Len(r, o.URLs(), pages+1)

					// Judge the settled part: the second half, but for the tail.
					from, to := pages/2, pages*9/10
					requests, served, sum := o.pageRequests()[from:to], 0, 0
					for i, req := range requests {
						if req.Status == http.StatusOK {
							served++
						}
						sum += int(inFlight[from+i])
					}
					best := float64(capacity) * float64(requests[len(requests)-1].Start.Sub(requests[0].Start)) / float64(latency)
					r.Logf("%.0f%% of the best throughput, %.1f in flight", 100*float64(served)/best, float64(sum)/float64(len(requests)))
					assert.GreaterOrEqual(r, float64(served)/best, 0.85)
					assert.Less(r, sum, 2*capacity*len(requests))
				})
			})
		}
	}
}

func TestSlowHostsLeaveWorkersForQuickOnes(t *testing.T) {
	inBubble(t, func(r rig) {
		if r.strategy == crawler.Serial {
			r.Skip("it makes one request at a time")
		}
		s, start := fan(100, page{Delay: 50 * time.Millisecond}), time.Now()
		for _, host := range numbered("https://slow%d.test", 6) {
			for _, path := range s["/"].Links {
				s[host+path] = page{Delay: 25 * time.Second}
			}
		}
		o := r.crawlFrom(append(numbered("https://slow%d.test", 6), numbered("https://quick%d.test", 14)...), s)
		assert.Len(r, o.URLs(), 20*101)
		var lastQuick time.Time
		for _, req := range o.Requests() {
			if strings.Contains(req.URL, "quick") {
				lastQuick = req.End
			}
		}
		assert.Less(r, lastQuick.Sub(start), time.Minute)
		assert.Less(r, time.Since(start), 600*25*time.Second/12, "then the slow ones get all the workers")
	})
}

func TestSlowHandlerDoesNotHoldItsHost(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(fan(20, page{}), crawler.WithDelay(time.Second), crawler.WithConcurrency(64),
			crawler.WithHandler(func(context.Context, *crawler.Page) error {
				time.Sleep(10 * time.Second)
				return nil
			}))
		want, requests := time.Second, o.pageRequests()[1:]
		if r.strategy == crawler.Serial {
			want = 10 * time.Second
		}
		require.Len(r, requests, 20)
		for i, req := range requests[1:] {
			assert.Equal(r, want, req.Start.Sub(requests[i].End))
		}
	})
}

func TestRulesOfFinishedHostsAreForgotten(t *testing.T) {
	const hosts = 48 // With 500 kB each, they pass the 16 MiB that are kept.
	rules := page{Body: "User-agent: *\n" + strings.Repeat("Disallow: /"+strings.Repeat("x", 990)+"\n", 500)}
	inBubble(t, func(r rig) {
		s := site{"/robots.txt": rules, "/again": {}}
		for i, host := range numbered("https://h%d.test/", hosts) {
			s[host] = page{Links: []string{fmt.Sprintf("https://h%d.test/", i+1)}, Delay: time.Second}
		}
		s[fmt.Sprintf("https://h%d.test/", hosts)] = to("https://h0.test/again", "https://h47.test/again")
		o := r.crawlFrom([]string{"https://h0.test/"}, s, crawler.WithScope(anywhere))
		assert.Len(r, o.URLs(), hosts+3)
		assert.Equal(r, [2]int{2, 1}, [2]int{o.Count("https://h0.test/robots.txt"), o.Count("https://h47.test/robots.txt")})
	})
}

func TestAssetsCarryABrowsersReferer(t *testing.T) {
	const from = hostA + "/p?secret"
	for policy, want := range map[string][3]string{
		"":                    {from, hostA + "/", ""},
		"no-referrer":         {},
		"meta no-referrer":    {},
		"same-origin":         {from},
		"origin, a-later-one": {hostA + "/", hostA + "/", hostA + "/"},
	} {
		inHeader, meta := policy, ""
		if content, ok := strings.CutPrefix(policy, "meta "); ok {
			inHeader, meta = "unsafe-url", "<meta name=Referrer content="+content+">"
		}
		inBubble(t, func(r rig) {
			o := r.crawlFrom([]string{from}, site{from: {
				Header: header("Referrer-Policy", inHeader), Links: []string{"/link"},
				Body: meta + `<img src=/0><img src=https://b.test/1><img src=http://b.test/2>`,
			}}, crawler.WithAssets(true))
			var got [3]string
			for _, req := range o.pageRequests() {
				if i := strings.IndexByte("012", req.URL[len(req.URL)-1]); i >= 0 {
					got[i] = req.Header.Get("Referer")
				} else {
					assert.Empty(r, req.Header.Get("Referer"))
				}
			}
			assert.Equal(r, want, got, policy)
		})
	}
}

func TestAFormKeepsToTheReferrerPolicyOfAPageWithNoAssets(t *testing.T) {
	const from = hostA + "/p?secret"
	post := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		if p.URL == from {
			p.Links = append(p.Links, crawler.Link{URL: "/form", Method: "POST"})
		}
		return nil
	})
	for policy, want := range map[string]string{"": from, "origin": hostA + "/", "no-referrer": ""} {
		inBubble(t, func(r rig) {
			s := site{from: {Body: `<meta name=referrer content="` + policy + `">`}, "/form": {}}
			requests := r.crawlFrom([]string{from}, s, post).pageRequests()
			require.Len(r, requests, 2)
			assert.Equal(r, want, requests[1].Header.Get("Referer"), policy)
		})
	}
}
