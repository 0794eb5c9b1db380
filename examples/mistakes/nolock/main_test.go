package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

// A race fails the test binary that has it, so the program runs on its own.
func TestBrokenIsReportedByTheRaceDetector(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "run", "-race", ".").CombinedOutput()
	report := string(out)
	// It needs cgo and a C compiler, and some systems do not have it at all.
	for _, lack := range []string{"requires cgo", "C compiler", "not supported"} {
		if strings.Contains(report, lack) && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
			t.Skipf("no race detector: %s", report)
		}
	}
	assert.Error(t, err)
	assert.Contains(t, report, "WARNING: DATA RACE")
	assert.Contains(t, report, "main.broken")
	assert.NotContains(t, report, "main.fixed")
}

func TestFixedFetchesEachPageOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		fixed(w)
		assert.Equal(t, []string{"/", "/a", "/b"}, w.Fetched())
	})
}
