package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

func needBrowser(t *testing.T) {
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skip("chromium is not installed")
	}
}

func TestAPlainCopyNeverStandsInForARenderedOne(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	script := `document.body.innerHTML = "<p>drawn</p>" //` + strings.Repeat(".", 50_000)
	server := httptest.NewServer(crawlertest.Site{
		"/":       html("<p>written</p>", "/app"),
		"/app":    html("<body><script src=/app.js></script>"),
		"/app.js": {Header: http.Header{"Content-Type": {"text/javascript"}}, Body: script},
	})
	defer server.Close()
	args := []string{server.URL, "--select=p", "--timeout=2m", "--out", t.TempDir()}

	assert.NotContains(t, output(t, args...), "drawn")

	out := output(t, append(args, "--render=auto")...)
	assert.Contains(t, out, "/app drawn\n")
	assert.Regexp(t, `2 pages read, 1 rendered, 0 failed, 0 skipped, 50\.\d kB`, out)
	assert.NotContains(t, out, "empty until")

	out = output(t, append(args, "--render=auto")...)
	assert.Contains(t, out, "/app drawn\n")
	assert.Contains(t, out, "2 pages read (2 from the store), 0 rendered")

	assert.Contains(t, output(t, append(args, "--render")...), "2 pages read, 2 rendered")
}

func TestRenderPost(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	mux := http.NewServeMux()
	mux.Handle("/", crawlertest.Site{"/": html(`<body><script>
		fetch("/graphql", {method: "POST"}).then(r => r.text()).then(text => document.body.innerHTML = text)</script>`)})
	mux.HandleFunc("POST /graphql", func(w http.ResponseWriter, _ *http.Request) {
		_, err := fmt.Fprint(w, "<p>posted</p>")
		assert.NoError(t, err)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	args := []string{server.URL, "--select=p", "--timeout=2m", "--render"}

	out := output(t, args...)
	assert.Equal(t, 1, strings.Count(out, "--render-post lets it through"), out)
	assert.NotContains(t, out, "posted")
	assert.Contains(t, output(t, append(args, "--render-post")...), "/ posted\n")
}

func TestRenderUsesCertificateAndCookies(t *testing.T) {
	t.Parallel()
	needBrowser(t)
	mux := http.NewServeMux()
	mux.Handle("/", testSite())
	mux.Handle("/app", crawlertest.Site{"/app": html(`<body><script>
		fetch("/whoami").then(r => r.text()).then(text => document.body.innerHTML = text)</script>`)})
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	ca, cookies := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "cookies.txt")
	require.NoError(t, os.WriteFile(ca, certificatePEM(server), 0o600))
	require.NoError(t, os.WriteFile(cookies, []byte("127.0.0.1\tFALSE\t/\tTRUE\t0\tsid\t42\n"), 0o600))

	out := output(t, server.URL+"/app#/users", "--render", "--render-wait=p", "--timeout=2m", "--select=p", "--ca-cert", ca, "--cookies", cookies)
	assert.Contains(t, out, "/app cookie sid=42\n")
	assert.Contains(t, out, "/app#/users: the route after # is dropped")
}
