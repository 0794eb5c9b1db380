package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRecrawlScripts runs testdata/recrawl/*.txtar. $SITE serves the script's folder
// "site", which the script may change. A file NAME.403 forbids NAME.
func TestRecrawlScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/recrawl",
		Setup: func(env *testscript.Env) error {
			dir := filepath.Join(env.WorkDir, "site")
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if _, err := os.Stat(dir + req.URL.Path + ".403"); err == nil {
					w.WriteHeader(http.StatusForbidden)
					return
				}
				req.Header.Del("If-Modified-Since") // A script changes a file twice within one second.
				http.FileServer(http.Dir(dir)).ServeHTTP(w, req)
			}))
			env.Defer(server.Close)
			env.Setenv("SITE", server.URL)
			env.Setenv("HOSTDIR", strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
