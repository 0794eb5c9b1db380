package lab_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/lab"
)

func mistake(name string) string { return "../examples/mistakes/" + name + "/main.go" }

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

func save(t *testing.T, source string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "my crawl_test.go")
	require.NoError(t, os.WriteFile(name, []byte(source), 0o600))
	return name
}

func grade(t *testing.T, name string, options lab.Options) *lab.Report {
	t.Helper()
	report, err := lab.Grade(t.Context(), name, options)
	require.NoError(t, err)
	return report
}

func kinds(report *lab.Report) string {
	var all []string
	for _, fault := range report.Faults {
		all = append(all, fault.Kind)
	}
	if all == nil {
		return "pass"
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// checkVerdict grades a file. A "?" marks a kind that is right, but need not be found.
func checkVerdict(t *testing.T, name, want string, options lab.Options) *lab.Report {
	t.Parallel()
	report := grade(t, name, options)
	if strings.Contains(strings.Join(report.Notes, " "), "race detector") && strings.Contains(want, "race") {
		require.False(t, testenv.Thorough(), report.Notes)
		t.Skip(report.Notes)
	}
	got := strings.Fields(kinds(report))
	var required []string
	for kind := range strings.FieldsSeq(want) {
		if optional, ok := strings.CutSuffix(kind, "?"); ok {
			got = slices.DeleteFunc(got, func(kind string) bool { return kind == optional })
		} else {
			required = append(required, kind)
		}
	}
	assert.ElementsMatch(t, required, got, "%+v", report.Faults)
	assert.Positive(t, report.Schedules)
	if testenv.Thorough() && len(report.Faults) > 0 && !strings.Contains(want, "race") && !strings.Contains(report.Faults[0].Message, "It was") {
		assert.Contains(t, grade(t, name, lab.Options{Replay: report.Faults[0].Schedule}).Faults, report.Faults[0], "the replay differs")
	}
	return report
}

func TestSolutions(t *testing.T) {
	names, err := filepath.Glob("testdata/solutions/*.go")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(names), 25)
	quick := []string{"generics_aliases", "tour_plain_set", "racy_counter"}
	for _, name := range names {
		style := strings.TrimSuffix(filepath.Base(name), ".go")
		if testenv.Thorough() || slices.Contains(quick, style) {
			want := regexp.MustCompile(`Verdict: (.*)`).FindStringSubmatch(read(t, name))[1]
			t.Run(style, func(t *testing.T) { checkVerdict(t, name, want, lab.Options{}) })
		}
	}
}

func TestLesson(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	for name, level := range map[string]int{"serial": 5, "mutex": 5, "channel": 5, "pool": 5, "depth": 5, "children": 4} {
		t.Run(name, func(t *testing.T) {
			want := "pass"
			if level == 4 {
				want = "missed"
			}
			report := checkVerdict(t, "../examples/strategies/lecture/"+name+"/main.go", want, lab.Options{AllowSerial: name == "serial"})
			assert.Equal(t, level, report.Level)
		})
	}
	for _, c := range []struct {
		name, kinds, cause string
		level              int
	}{
		{"addinside", "early race?", "Add after Wait", 0},
		{"copiedlock", "race", "copied lock", 3},
		{"emptyqueue", "early missed", "unfinished work not counted", 0},
		{"heldlock", "serial", "lock held across Fetch", 2},
		{"latemark", "duplicate", "marked after Fetch", 1},
		{"nolock", "race", "shared memory with no lock", 3},
		{"nowait", "early", "unfinished work not counted", 0},
		{"plainseen", "missed", "long path first", 4},
		{"setlimit", "deadlock", "send with no receiver", 0},
		{"silentworker", "deadlock", "no report for a failed page", 0},
		{"sleep", "early", "waiting by the clock", 0},
		{"twosteps", "duplicate", "tested and marked in two steps", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := checkVerdict(t, mistake(c.name), c.kinds, lab.Options{})
			assert.Equal(t, c.level, report.Level)
			assert.Equal(t, c.cause, report.Causes()[0])
		})
	}
}

func TestAVerdictNamesTheLinesHoweverTheFileIsSaved(t *testing.T) {
	t.Parallel()
	source := "//go:build ignore\n\n" + strings.Replace(read(t, mistake("heldlock")), "\tvar visit", "\t_ = `a\nb`\n\tgo print(`c\nd`)\n\tvar visit", 1)
	options := lab.Options{Replay: "diamond"}
	clean := grade(t, save(t, source), options)
	require.Equal(t, "serial", kinds(clean))
	assert.Regexp(t, `waits at line 24 for a lock that goroutine \d took at line 24`, clean.Faults[0].Message)
	assert.Contains(t, clean.Faults[0].Message, "my crawl_test.go:24: mu.Lock()")
	assert.Equal(t, clean.Faults, grade(t, save(t, "\ufeff"+strings.ReplaceAll(source, "\n", "\r\n")), options).Faults)
}

func TestAScheduleIsShortAndReplays(t *testing.T) {
	t.Parallel()
	report := grade(t, mistake("twosteps"), lab.Options{})
	require.Equal(t, "duplicate", kinds(report))
	assert.LessOrEqual(t, strings.Count(report.Faults[0].Schedule, "+"), 8)
	replay := grade(t, mistake("twosteps"), lab.Options{Replay: report.Faults[0].Schedule})
	assert.Equal(t, report.Faults, replay.Faults)
	var text strings.Builder
	require.NoError(t, replay.WriteText(&text))
	assert.Equal(t, 2, strings.Count(text.String(), "calls Fetch for /c"), text.String())
}

func TestAVerdictPointsToTheCause(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	for _, c := range []struct{ style, schedule, want string }{
		{"tour_one_level_short", "shortcut", "Depth 1 means the first page alone"},
		{"tour_plain_set", "shortcut+slow3", "first reached by a long path"},
		{"setup_in_main", "diamond", "Your main is not run"},
		{"semaphore_held", "wide", "to send on a full channel"},
		{"tour_done_in_crawl", "diamond", "Deferred calls run here"},
		{"no_seen_set", "diamond", "cause:  no seen set"},
		{"tour_no_seen_set", "diamond", "cause:  no seen set"},
		{"mark_after_fetch", "diamond", "mark_after_fetch.go:24: seen[url] = true"},
		{"forgot_unlock", "diamond", "cause:  lock never given back"},
		{"range_never_closed", "diamond", "cause:  receive with no sender"},
		{"waitgroup_by_value", "diamond", "A WaitGroup is passed by value"},
	} {
		t.Run(c.style, func(t *testing.T) {
			t.Parallel()
			var text strings.Builder
			report := grade(t, "testdata/solutions/"+c.style+".go", lab.Options{Replay: c.schedule})
			require.NoError(t, report.WriteText(&text))
			_, verdict, _ := strings.Cut(text.String(), "\n\n") // The steps come first.
			assert.Contains(t, verdict, c.want)
		})
	}
}

func TestItSaysWhenAWaitCannotBeScheduled(t *testing.T) {
	t.Parallel()
	name := save(t, `package main
import "io"
type Fetcher interface{ Fetch(string) ([]string, error) }
func Crawl(url string, fetcher Fetcher) {
	r, w := io.Pipe()
	go func() { fetcher.Fetch(url); w.Close() }()
	io.ReadAll(r)
}
func main() {}`)
	assert.Contains(t, strings.Join(grade(t, name, lab.Options{Replay: "single"}).Notes, " "), "cannot schedule")
}

func TestItSaysWhenRacesCannotBeFound(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Setenv("CGO_ENABLED", "0")
	report := grade(t, mistake("nolock"), lab.Options{})
	assert.Contains(t, kinds(report)+strings.Join(report.Notes, " "), "race") // Some systems need no cgo for it.
}

func TestWhatCannotBeGraded(t *testing.T) {
	t.Parallel()
	const fetcher = "package main\ntype Fetcher interface{ Fetch(string) ([]string, error) }\n"
	for source, want := range map[string]string{
		"":                           "does not compile",
		"\xff\xfep\x00":              "UTF-16",
		"package crawl":              "must be in package main",
		strings.Repeat(" ", 1<<20+1): "too large",
		fetcher:                      "there is no Crawl",
		fetcher + "func Crawl(){}":   "Or add a Crawl for the grader to call",
		"package main\nfunc main(){ print(`https://golang.org/`) }": "get every page through a method like the tour's",
		fetcher + "func Crawl(Fetcher){}":                           "found func Crawl(Fetcher), but need",
		fetcher + "func Crawl(string, Fetcher){x()}":                "crawl_test.go:3:29: undefined: x",
		"package main\nfunc Crawl(string, any){}":                   "an interface with one method",
		"package main\nimport \"golang.org/x/sync/errgroup\"":       "only the standard library",
		"package main\nimport \"synk\"":                             "not in the standard library",
	} {
		_, err := lab.Grade(t.Context(), save(t, source), lab.Options{})
		assert.ErrorContains(t, err, want)
	}
	for _, schedule := range []string{"nowhere", "diamond+x", "diamond+2.1+1.1", "diamond+slow9", "shortcut", "diamond+crawl2", "diamond+stop-1"} {
		_, err := lab.Grade(t.Context(), mistake("nowait"), lab.Options{Replay: schedule})
		assert.ErrorContains(t, err, "is not a schedule")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := lab.Grade(ctx, mistake("nowait"), lab.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
