package crawler_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

var errSignIn = errors.New("please sign in")

func tryAgain() error { return &crawler.Error{Err: crawler.Transient(errSignIn)} }

// newShop returns a site of 24 products, whose session ends after every 8 of them.
func newShop(expired http.HandlerFunc) *formServer {
	var left, tokens atomic.Int64
	left.Store(8)
	s := &formServer{routes: map[string]http.HandlerFunc{
		"/login": func(http.ResponseWriter, *http.Request) { left.Store(8) },
		"/": func(w http.ResponseWriter, _ *http.Request) {
			for i := range 24 {
				_, _ = fmt.Fprintf(w, "<a href=/p%d>", i)
			}
		},
	}}
	for i := range 24 {
		s.routes[fmt.Sprint("/p", i)] = func(w http.ResponseWriter, r *http.Request) {
			switch {
			case left.Add(-1) >= 0:
				_, _ = fmt.Fprint(w, "<p>product")
			case expired != nil:
				expired(w, r)
			default:
				_, _ = fmt.Fprintf(w, "<a href=/forgot><form method=post action=/login><input name=token value=%d>", tokens.Add(1))
			}
		}
	}
	return s
}

func signIn(_ context.Context, p *crawler.Page) error {
	forms, err := p.Select("form")
	if len(forms) == 0 {
		return err
	}
	login, err := forms.First().Submit(nil)
	login.Urgent = true
	p.Links = append(p.Links, login)
	return cmp.Or(err, tryAgain())
}

func products(r crawlertest.Result) (n int) {
	for _, read := range crawlertest.Events[*crawler.FileRead](r) {
		if string(read.Page.Body) == "<p>product" {
			n++
		}
	}
	return n
}

func TestAnExpiredSessionLosesNoPage(t *testing.T) {
	for _, delay := range []time.Duration{time.Millisecond, 3 * time.Second} {
		bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
			s, store := newShop(nil), crawler.NewMemoryStore()
			opts := []crawler.Option{strategy, crawler.WithHandler(signIn), crawler.WithStore(store), crawler.WithDelay(delay)}
			r := s.crawl(t, opts...)
			require.NoError(t, r.Err)
			assert.Equal(t, 24, products(r))
			assert.Zero(t, r.Stats.Failed)
			assert.NotContains(t, s.requests, "GET /forgot", "a rejected copy's own links were followed")

			s.requests = nil
			assert.Equal(t, 24, products(s.crawl(t, opts...)))
			assert.Empty(t, s.requests)
		})
	}
}

func TestALoginThatNeverChangesIsSentOnceForEachExpiry(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := newShop(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, "<p><form method=post action=/login>")
		})
		r := s.crawl(t, strategy, crawler.WithHandler(signIn), crawler.WithDelay(time.Millisecond))
		assert.Equal(t, 24, products(r))
		assert.Len(t, slices.DeleteFunc(s.requests, func(r string) bool { return r != "POST /login" }), 2)
	})
}

func TestAWrongPasswordEndsInAnError(t *testing.T) {
	for _, redirects := range []bool{false, true} {
		for _, retries := range []int{0, 2} {
			bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
				var tokens, logins atomic.Int64
				form := func(w http.ResponseWriter, r *http.Request) {
					switch isLogin := r.Method == http.MethodPost; {
					case isLogin && logins.Add(1) > 100: // This ends a crawl that would go on for ever.
					case isLogin && redirects:
						http.Redirect(w, r, "/login", http.StatusSeeOther)
					default:
						_, _ = fmt.Fprintf(w, "<p><form method=post action=/login><input name=token value=%d>", tokens.Add(1))
					}
				}
				s := &formServer{routes: map[string]http.HandlerFunc{"/": form, "/login": form}}
				r := s.crawl(t, strategy, crawler.WithHandler(signIn), crawler.WithRetries(retries))
				assert.ErrorIs(t, r.Err, errSignIn)
				assert.LessOrEqual(t, int(logins.Load()), (retries+1)*(retries+1), "one login for each attempt, with attempts of its own")
			})
		}
	}
}

func TestALoginThatFailsForGoodLeadsToNoOther(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var tokens atomic.Int64
		form := func(w http.ResponseWriter, _ *http.Request) {
			if n := tokens.Add(1); n < 100 {
				_, _ = fmt.Fprintf(w, "<p><form method=post action=/login><input name=token value=%d>", n)
			}
		}
		s := &formServer{routes: map[string]http.HandlerFunc{"/": form, "/login": form}}
		s.crawl(t, strategy, crawler.WithRetries(0), crawler.WithHandler(func(ctx context.Context, p *crawler.Page) error {
			if err := signIn(ctx, p); p.Method == "" {
				return err
			}
			return &crawler.Error{Err: errSignIn}
		}))
		assert.EqualValues(t, 2, tokens.Load())
	})
}

func TestPagesThatAreRejectedTogetherShareALogin(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var logins atomic.Int64
		private := func(w http.ResponseWriter, _ *http.Request) {
			if time.Sleep(time.Second); logins.Load() == 0 {
				_, _ = fmt.Fprint(w, "<p><form method=post action=/login>")
			}
		}
		s := &formServer{routes: map[string]http.HandlerFunc{"/a": private, "/b": private, "/c": private, "/login": func(http.ResponseWriter, *http.Request) {
			time.Sleep(time.Second)
			logins.Add(1)
		}}}
		r := s.crawl(t, strategy, adding(crawler.Link{URL: "/a"}, crawler.Link{URL: "/b"}, crawler.Link{URL: "/c"}), crawler.WithHandler(signIn))
		assert.Equal(t, 5, r.Stats.Read)
		assert.EqualValues(t, 1, logins.Load())
	})
}

func TestARedirectHandlerCanAskForARetry(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := newShop(redirect(301, "/sign-in"))
		r := s.crawl(t, strategy, crawler.WithStore(crawler.NewMemoryStore()), crawler.WithDelay(time.Second),
			crawler.WithRedirectHandler(func(context.Context, *crawler.Redirected) error {
				s.routes["/login"](nil, nil)
				return tryAgain()
			}))
		require.NoError(t, r.Err)
		assert.Equal(t, crawler.Stats{Read: 25, Retries: 2, Bytes: r.Stats.Bytes}, r.Stats)
	})
}

// A plainStore has only the two methods that every Store has.
type plainStore struct{ crawler.Store }

func TestARejectedCopyIsNeverServed(t *testing.T) {
	for _, wrap := range []func(crawler.Store) crawler.Store{
		func(s crawler.Store) crawler.Store { return s },
		func(s crawler.Store) crawler.Store { return plainStore{s} },
	} {
		bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
			body, store := "bad", crawler.WithStore(wrap(crawler.NewMemoryStore()))
			s := &formServer{routes: map[string]http.HandlerFunc{"/": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }}}
			reject := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				if string(p.Body) == "bad" {
					return tryAgain()
				}
				return nil
			})
			read := func(opts ...crawler.Option) string {
				r := s.crawl(t, append(opts, strategy, store)...)
				require.NoError(t, r.Err)
				return string(crawlertest.Events[*crawler.FileRead](r)[0].Page.Body)
			}

			failure := crawlertest.Events[*crawler.Error](s.crawl(t, strategy, store, reject))[0]
			require.ErrorIs(t, failure, errSignIn)
			assert.Equal(t, 3, failure.Attempts)
			assert.Len(t, s.requests, 3)
			body = "good"
			assert.Equal(t, "good", read())

			body = "bad"
			require.ErrorIs(t, s.crawl(t, strategy, store, reject, crawler.WithMaxAge(0)).Err, errSignIn)
			assert.Equal(t, "good", read(), "the earlier copy is back")

			assert.Equal(t, "bad", read(crawler.WithMaxAge(0)))
			body = "better"
			assert.Equal(t, "better", read(reject, crawler.WithRetries(0)), "a copy that an earlier run saved is rejected too")
		})
	}
}

func TestAHandlerCanHaveAPostSentAgain(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := &formServer{}
		r := s.crawl(t, strategy, crawler.WithRetries(1), adding(post("/a", "1")), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if p.Method == http.MethodPost {
				return tryAgain()
			}
			return nil
		}))
		assert.Equal(t, []string{"GET /", "POST /a 1", "POST /a 1"}, s.requests)
		assert.Equal(t, 1, r.Stats.Failed)
	})
}

func TestTheRetryWaitsForASlowLoginEvenAtTheDepthLimit(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var signedIn atomic.Bool
		s := &formServer{routes: map[string]http.HandlerFunc{
			"/login": func(http.ResponseWriter, *http.Request) {
				time.Sleep(20 * time.Second)
				signedIn.Store(true)
			},
			"/": func(w http.ResponseWriter, _ *http.Request) {
				if !signedIn.Load() {
					_, _ = fmt.Fprint(w, "<p><form method=post action=/login>")
				}
			},
		}}
		require.NoError(t, s.crawl(t, strategy, crawler.WithHandler(signIn), crawler.WithMaxDepth(0)).Err)
		assert.Equal(t, []string{"GET /", "POST /login", "GET /"}, s.requests)
	})
}

type readOnlyStore struct{ crawler.Store }

func (readOnlyStore) Put(context.Context, string, *crawler.Response) error { return nil }

func TestARejectionEndsEvenIfTheStoreKeepsTheCopy(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s, store := &formServer{}, crawler.NewMemoryStore()
		s.crawl(t, strategy, crawler.WithStore(store))
		r := s.crawl(t, strategy, crawler.WithStore(readOnlyStore{store}), crawler.WithHandler(func(context.Context, *crawler.Page) error { return tryAgain() }))
		assert.Equal(t, 3, crawlertest.Events[*crawler.Error](r)[0].Attempts)
	})
}

func TestRejectedPageKeepsItsLinksForAShorterPath(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": to("/a", "/b"), "/a": to("/c"), "/c": to("/x"), "/b": {Links: []string{"/x"}, Delay: time.Second}, "/x": to("/y"), "/y": {}}
		o := r.crawl(s, crawler.WithMaxDepth(3), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if p.URL == hostA+"/x" {
				return &crawler.Error{Err: crawler.Transient(errors.New("busy"))}
			}
			return nil
		}))
		assert.Contains(r, o.URLs(), hostA+"/y")
	})
}

func TestThePageWaitsForALoginOnASlowHost(t *testing.T) {
	inBubble(t, func(r rig) {
		var signedIn atomic.Bool
		web := crawler.FetcherFunc(func(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
			resp := &crawler.Response{Method: req.Method}
			switch {
			case req.URL == hostB+"/robots.txt":
				resp.Body = []byte("User-agent: *\nCrawl-delay: 5")
			case req.URL == hostB+"/login":
				signedIn.Store(true)
			case req.URL == hostA+"/" && !signedIn.Load():
				resp.Body = []byte("<p><form method=post action=" + hostB + "/login>")
			}
			return resp, nil
		})
		o := r.crawl(web, crawler.WithHandler(signIn), crawler.WithScope(anywhere))
		r.ends(o, "read "+hostB+"/login", "read /")
		assert.Equal(r, []string{"/", hostB + "/login", "/"}, o.requested())
	})
}

func TestThePageDoesNotWaitForALoginPastThePageLimit(t *testing.T) {
	inBubble(t, func(r rig) {
		start := time.Now()
		o := r.crawl(site{"/": {Body: "<p><form method=post action=/login>"}}, crawler.WithHandler(signIn), crawler.WithMaxPages(1))
		assert.ErrorIs(r, o.Err, crawler.ErrMaxPages)
		assert.Less(r, time.Since(start), time.Minute)
	})
}

func TestALoginThatIsRedirectedWith307IsSentOnce(t *testing.T) {
	inBubble(t, func(r rig) {
		var logins, repeats atomic.Int64
		pages := site{"/": to("/slow", "/a"), "/a": to("/deep")}
		web := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			resp := &crawler.Response{Method: req.Method}
			switch req.URL {
			case hostA + "/login":
				logins.Add(1)
				resp.Status = http.StatusTemporaryRedirect
				resp.Header = http.Header{"Location": {"/auth"}}
			case hostA + "/auth":
				repeats.Add(1)
			case hostA + "/slow", hostA + "/deep":
				if repeats.Load() == 0 {
					resp.Body = []byte("<p><form method=post action=/login>")
				}
				if req.URL == hostA+"/slow" { // So it is a shorter path to the login of /deep.
					time.Sleep(5 * time.Second)
				}
			default:
				return pages.Fetch(ctx, req)
			}
			return resp, nil
		})
		o := r.crawl(web, crawler.WithHandler(signIn), crawler.WithMaxDepth(3))
		assert.Zero(r, o.Stats.Failed)
		assert.Equal(r, [2]int64{1, 1}, [2]int64{logins.Load(), repeats.Load()})
	})
}
