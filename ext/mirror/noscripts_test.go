package mirror_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
	"github.com/crawler/crawler/internal/testenv"
)

func mirrorWith(t *testing.T, dir string, site crawler.Fetcher, opts mirror.Options) {
	t.Helper()
	w, err := mirror.OpenWith(dir, opts)
	require.NoError(t, err)
	result := crawlertest.Crawl(t.Context(), []string{"https://example.com/"},
		crawler.WithFetcher(site), crawler.WithAssets(true), crawler.WithHandler(w.Handle))
	require.NoError(t, result.Err)
	require.NoError(t, w.Close())
}

func TestNoScripts(t *testing.T) {
	for name, c := range map[string]struct{ html, want string }{
		"scripts":    {`a<SCRIPT>"<p>"</SCRIPT >b<script src=/s.js /></script>c<script type="Text/JavaScript">x`, "abc"},
		"modules":    {`<script type=importmap>{}</script><script type=module></script><link rel=modulepreload href=/s.js>`, ""},
		"preload":    {`<link rel=preload as=script href=/s.js><link rel=preload as=image href=/i.png>`, `<link rel="preload" as="image" href="i.png">`},
		"handlers":   {`<body ONLOAD=f() onload=g() class=x><details open>`, `<body class="x"><details open>`},
		"URLs":       {`<a href=" JavaScript:f()" title="javascript: a guide"><form action=javascript:f()>`, `<a title="javascript: a guide"><form>`},
		"svg":        {`<svg onload=f()><script href="/s.js"/><g/></svg>`, `<svg><g/></svg>`},
		"nested":     {`<template><script></script></template><iframe srcdoc="<script></script>a"></iframe>`, `<template></template><iframe srcdoc="a"></iframe>`},
		"lazy image": {`<img src="data:," data-src=/i.png>`, `<img data-src="i.png" src="i.png">`},
		"data":       {`<script type=application/ld+json>{}</script><!-- <script> -->`, `<script type=application/ld+json>{}</script><!-- <script> -->`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			site := crawlertest.Site{"/": {Body: c.html}, "/i.png": typed("image/png", "png")}
			mirrorWith(t, dir, site, mirror.Options{}) // The second run must not take the page for unchanged.
			mirrorWith(t, dir, site, mirror.Options{NoScripts: true})
			assert.Equal(t, bom+c.want, read(t, dir, "example.com/index.html"))
		})
	}
}

func TestAServedMirrorWithNoScriptsKeepsItsContent(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	site := crawlertest.Site{
		"/":       {Body: `<body onload="document.title = 'Handled'"><main>The guide</main><script type=module src=/app.js></script>`},
		"/app.js": typed("text/javascript", `if (location.pathname != "/") document.querySelector("main").textContent = "Page not found"`),
	}
	shown := func(opts mirror.Options) string {
		dir := t.TempDir()
		mirrorWith(t, dir, site, opts)
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		browser := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+t.TempDir(),
			"--no-proxy-server", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
			"--dump-dom", server.URL+"/example.com/")
		browser.WaitDelay = 5 * time.Second
		dom, err := browser.Output()
		require.NoError(t, err)
		return string(dom)
	}
	assert.Regexp(t, "<title>Handled.*<main>Page not found", shown(mirror.Options{}))
	dom := shown(mirror.Options{NoScripts: true})
	assert.Contains(t, dom, "<main>The guide</main>")
	assert.NotContains(t, dom, "Handled")
}
