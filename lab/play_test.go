package lab_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/lab"
)

// play serves a file until the test ends, and returns its page's URL. Only one schedule is graded.
func play(t *testing.T, name, schedule string) string {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	urls := make(chan string, 1)
	ended := make(chan error, 1)
	go func() {
		defer close(urls)
		ended <- lab.Play(ctx, name, lab.Options{Replay: schedule}, func(url string) error {
			urls <- url
			return nil
		})
	}()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-ended)
	})
	url := <-urls
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/$`, url)
	return url
}

// post asks for a step as the page would, after any changes to the request.
func post(t *testing.T, page, schedule string, changes ...func(*http.Request)) (status int, body []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, page+"step", strings.NewReader(schedule))
	require.NoError(t, err)
	request.Header.Set("Origin", strings.TrimSuffix(page, "/"))
	for _, change := range changes {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	body, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode, body
}

type position struct {
	Kind, Cause, Schedule string
	Moves                 []struct{ Schedule string }
}

// playOut takes the last move on offer each time, until the run is over.
func playOut(t *testing.T, page, schedule string) (end position, moves int) {
	t.Helper()
	for ; moves < 500; moves++ {
		status, body := post(t, page, schedule)
		require.Equal(t, http.StatusOK, status, string(body))
		var p position
		require.NoError(t, json.Unmarshal(body, &p))
		if len(p.Moves) == 0 {
			return p, moves
		}
		schedule = p.Moves[len(p.Moves)-1].Schedule
	}
	require.FailNow(t, "the game does not end")
	return position{}, moves
}

func TestPlayTakesOnlyAScheduleFromItsOwnPage(t *testing.T) {
	t.Parallel()
	page := play(t, mistake("silentworker"), "single")
	end, moves := playOut(t, page, "broken+stop1")
	assert.Positive(t, moves)
	assert.Equal(t, "no report for a failed page", end.Cause)

	for name, change := range map[string]func(*http.Request){
		"no origin":      func(r *http.Request) { r.Header.Del("Origin") },
		"another origin": func(r *http.Request) { r.Header.Set("Origin", "http://other.test") },
		"another name":   func(r *http.Request) { r.Host = "other.test" },
	} {
		status, _ := post(t, page, "diamond+stop1", change)
		assert.Equal(t, http.StatusForbidden, status, name)
	}
	long := "diamond" + strings.Repeat("+stop1", 10_000)
	for _, schedule := range []string{"", "../x", "diamond", "shortcut+stop1", "diamond+crawl9+stop1", "diamond+stop1+free", long} {
		status, _ := post(t, page, schedule)
		assert.Equal(t, http.StatusBadRequest, status, "%.30s", schedule)
	}
}

func TestAGameEndsForEveryKindOfFile(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	solution := func(name string) string { return "testdata/solutions/" + name + ".go" }
	for _, c := range []struct{ name, schedule, kind string }{
		{solution("poll_spin"), "diamond+stop1", ""},
		{solution("select_pool"), "diamond+stop1", ""},
		{solution("endless_loop"), "broken+stop1", "timeout"},
		{solution("stack_overflow"), "diamond+stop1", "panic timeout"},
		{mistake("sleep"), "diamond+slow2+stop1", "early"},
		{save(t, program(t, "three_crawls")), "diamond+crawl2+stop1", ""},
	} {
		t.Run(filepath.Base(c.name), func(t *testing.T) {
			t.Parallel()
			end, _ := playOut(t, play(t, c.name, "single"), c.schedule)
			assert.Equal(t, c.kind == "", end.Kind == "", end.Kind)
			assert.Contains(t, c.kind, end.Kind)
		})
	}
}
