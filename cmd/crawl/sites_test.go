package main

import (
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/crawler/crawler/crawlertest"
)

func numbered(prefix string, n int) (links []string) {
	for i := range n {
		links = append(links, prefix+strconv.Itoa(i))
	}
	return links
}

// addHardPages adds the pages that fail, never end, move or need a login.
func addHardPages(mux *http.ServeMux) {
	handle := func(pattern string, page func(*http.Request) crawlertest.Page) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			crawlertest.Site{req.URL.RequestURI(): page(req)}.ServeHTTP(w, req)
		})
	}
	for path, page := range map[string]crawlertest.Page{
		"/shaky":         html("", numbered("/shaky/", 12)...),
		"/falling":       crawlertest.Sequence(html("", numbered("/shaky/", 12)...), crawlertest.Page{Status: http.StatusBadGateway}),
		"/broken":        html("", numbered("/missing/", 6)...),
		"/busy":          {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}}},
		"/shy":           html(`<meta name=robots content=nofollow>`, "/blog", "/blog", "/private", "/orphan"),
		"/half-shy":      html(`<a rel=nofollow href=/orphan></a><a href=mailto:me@a.test></a>`, "/orphan"),
		"/outward":       html("", "http://a.test/", "http://a.test/", "http://b.test/", "/blog", "/orphan"),
		"/emigrated":     {Redirect: "http://a.test/"},
		"/v/latest/":     {Redirect: "/v/2.1/"},
		"/v/2.1/":        html("", "a", "b", "/v/1.0/"),
		"/v/2.1/a":       html(""),
		"/v/2.1/b":       html(""),
		"/account":       html("", "/logout", "/variant?do=logout", "/whoami"),
		"/logout":        html(""),
		"/trap":          html("", "/a/a/a/a/a/a/"),
		"/a/a/a/a/a/a/":  html(""),
		"/many-variants": html("", numbered("/variant?n=", 1010)...),
		"/variant":       html(""),
		"/shell":         html(`<title>App</title><div id=root>Loading…</div><noscript>See <a href=/shell2>this page, which is no better</a></noscript><script>go()</script>`),
		"/shell2":        html(`<div id=root></div><Script>go()</SCRIPT>`),
		"/brief":         html(`<h1>Brief</h1><script>count()</script>`, "/data-only"),
		"/data-only":     html(`<script type=application/ld+json>{}</script>`),
		"/routes":        html("", "http://a.test/#/room", "#top", "#!", "#/guide", "#/api"),
		"/outer-routes":  html("", "http://a.test/#/room", "#top", "#!"),
	} {
		if path[len(path)-1] == '/' {
			path += "{$}"
		}
		handle(path, func(*http.Request) crawlertest.Page { return page })
	}
	var mended atomic.Bool
	handle("/mend", func(*http.Request) crawlertest.Page { mended.Store(true); return html("") })
	handle("/shaky/", func(*http.Request) crawlertest.Page {
		if mended.Load() {
			return html("")
		}
		return crawlertest.Page{Status: http.StatusBadGateway}
	})
	var session atomic.Int64
	handle("/shop/", func(*http.Request) crawlertest.Page {
		return html("", fmt.Sprintf("/shop/item;jsessionid=%d?z=%%7e&sid=%[1]d&a=b+c&utm_source=%[1]d", session.Add(1)))
	})
	handle("/whoami", func(req *http.Request) crawlertest.Page {
		return html("<p>cookie " + req.Header.Get("Cookie") + "</p>")
	})
	handle("/link", func(req *http.Request) crawlertest.Page { return html("", req.FormValue("to")) })
}

// startOtherServers serves the site over TLS at $SECURE, whose certificate is in
// ca.pem, and as a proxy at $PROXY that answers for every host.
func startOtherServers(env *testscript.Env) {
	secure := httptest.NewUnstartedServer(testSite())
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	secure.StartTLS()
	env.Defer(secure.Close)
	env.Setenv("SECURE", secure.URL)
	if err := os.WriteFile(filepath.Join(env.WorkDir, "ca.pem"), certificatePEM(secure), 0o600); err != nil {
		env.T().Fatal(err)
	}
	proxy := httptest.NewServer(testSite())
	env.Defer(proxy.Close)
	env.Setenv("PROXY", proxy.Listener.Addr().String())
}

func certificatePEM(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}
