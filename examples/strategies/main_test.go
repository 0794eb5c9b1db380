package main

import (
	"encoding/xml"
	"flag"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

var update = flag.Bool("update", false, "draw docs/timeline.svg again, on a fake clock")

func builtIn(t *testing.T, pages int) target {
	fetcher := crawlertest.Serve(t, newSite(pages))
	return target{url: "http://site.test/", pages: pages, connect: func() (crawler.Fetcher, func()) { return fetcher, func() {} }}
}

// bars parses a picture and returns the tooltips of its bars, by class.
func bars(t *testing.T, svg []byte) map[string][]string {
	t.Helper()
	var picture struct {
		Rects []struct {
			Class string `xml:"class,attr"`
			Title string `xml:"title"`
		} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal(svg, &picture))
	assert.NotRegexp(t, `NaN|Inf|%!`, string(svg))
	byClass := map[string][]string{}
	for _, r := range picture.Rects {
		byClass[r.Class] = append(byClass[r.Class], r.Title)
	}
	return byClass
}

func TestTheThreeDiffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trials, err := compare(t.Context(), builtIn(t, 48), 4)
		require.NoError(t, err)
		serial, mutex, channel := trials[0], trials[1], trials[2]
		assert.Equal(t, []int{1, 4, 4}, []int{serial.recorder.Peak(), mutex.recorder.Peak(), channel.recorder.Peak()})
		assert.Greater(t, serial.took, 3*max(mutex.took, channel.took))
		assert.Equal(t, 1, serial.goroutines)
		assert.Greater(t, mutex.goroutines, 24)
		assert.Equal(t, 4+2, channel.goroutines, "the workers, the master, and one that waits for the workers")

		if *update {
			require.NoError(t, os.WriteFile("../../docs/timeline.svg", drawTimeline(trials), 0o666))
		}
		drawn := bars(t, drawTimeline(trials))
		for _, trial := range trials {
			assert.Equal(t, 48, trial.pages)
			assert.Len(t, drawn[trial.strategy.String()+" request"], 49)
		}
		assert.Greater(t, len(drawn["mutex waiting"]), 24)
	})
}

func TestAllThreeReadTheSamePartOfALargeSite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := builtIn(t, 500)
		site.pages = 20
		trials, err := compare(t.Context(), site, 4)
		require.NoError(t, err)
		for _, trial := range trials {
			assert.Equal(t, 20, trial.pages)
			assert.Equal(t, slices.Sorted(maps.Keys(trials[0].madeBy)), slices.Sorted(maps.Keys(trial.madeBy)))
		}
		assert.Equal(t, []int{1, 20, 4}, []int{len(trials[0].workers), len(trials[1].workers), len(trials[2].workers)})
		assert.Contains(t, string(drawTimeline(trials)), "worker 4")
	})
}

func TestSweepFindsTheServersCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steps, err := sweep(t.Context(), builtIn(t, 100), 32)
		require.NoError(t, err)
		at, verdict := knee(steps)
		assert.Equal(t, serverCapacity, steps[at].concurrency)
		assert.Contains(t, verdict, "stops growing")
		bars(t, drawSweep(steps))

		_, verdict = knee(steps[:3])
		assert.Contains(t, verdict, "still growing")
		bars(t, drawSweep(steps[:1]))
	})
}

func TestRunOnTheBuiltInSite(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, settings{pages: 5}))
	assert.Regexp(t, `serial +5 +6 .*\nmutex +5 +6 .*\nchannel +5 +6 `, out.String())

	file := filepath.Join(t.TempDir(), "sweep.svg")
	require.NoError(t, run(t.Context(), &out, settings{pages: 2, concurrency: 2, sweep: file}))
	assert.Contains(t, out.String(), "Throughput")
	assert.FileExists(t, file)
}

func TestRunOnAURL(t *testing.T) {
	server := httptest.NewServer(crawlertest.Site{"/?a&b": {Links: []string{"/1", "/2", "/3"}}, "/1": {}, "/2": {}, "/3": {}})
	defer server.Close()
	var out strings.Builder
	file := filepath.Join(t.TempDir(), "timeline.svg")
	require.NoError(t, run(t.Context(), &out, settings{url: server.URL + "/?a&b", pages: 3, timeline: file}))
	assert.Regexp(t, `serial +3 +4 `, out.String())
	svg, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, bars(t, svg)["serial request"], server.URL+"/?a&b")

	assert.ErrorIs(t, run(t.Context(), &out, settings{url: server.URL + "/gone"}), crawler.ErrNoPages)
	assert.ErrorContains(t, run(t.Context(), &out, settings{pages: -1}), "-pages")
	assert.ErrorContains(t, run(t.Context(), &out, settings{sweep: file, timeline: file}), "not both")
}
