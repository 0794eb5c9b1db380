//go:build unix

package httpget_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The fetcher runs in a process of its own, so that the limit does not apply to the servers.
func TestSocketsStayWithinTheProcessLimit(t *testing.T) {
	const variable = "HTTPGET_TEST_URLS"
	if urls := strings.Fields(os.Getenv(variable)); len(urls) > 0 {
		for _, atOnce := range []int{4, len(urls)} {
			f := newFetcher(t)
			inParallel(atOnce, func(first int) {
				for i := first; i < len(urls); i += atOnce {
					_, err := get(t, f, urls[i])
					assert.NoError(t, err)
					file, err := os.Open(os.DevNull)
					if assert.NoError(t, err, "files must be left for the rest of the program") {
						assert.NoError(t, file.Close())
					}
				}
			})
			f.CloseIdleConnections()
		}
		return
	}

	var urls []string
	var requests atomic.Int32
	for i := range 100 {
		s := newServer(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
		s.EnableHTTP2 = i%4 != 0
		s.StartTLS()
		urls = append(urls, s.URL)
	}
	child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 64 && exec "$0" -test.run "^$1\$"`, os.Args[0], t.Name())
	child.Env = append(os.Environ(), variable+"="+strings.Join(urls, " "))
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.EqualValues(t, 2*len(urls), requests.Load())
}
