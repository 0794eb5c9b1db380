package lab_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/lab"
)

// program returns the source of a whole program. Most of them share one fake site.
func program(t *testing.T, name string) string {
	t.Helper()
	source := read(t, "testdata/programs/"+name+".go")
	if !strings.Contains(source, "type canned") {
		source += read(t, "testdata/programs/site.txt")
	}
	return source
}

func textOf(t *testing.T, report *lab.Report) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	return text.String()
}

func TestWholePrograms(t *testing.T) {
	names, err := filepath.Glob("testdata/programs/*.go")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(names), 15)
	heading := regexp.MustCompile(`Level: (\d)\. Verdict: (.*)\n(?:// Cause: (.*))?`)
	for _, name := range names {
		shape := strings.TrimSuffix(filepath.Base(name), ".go")
		if !testenv.Thorough() && shape != "extra_parameters" {
			continue
		}
		t.Run(shape, func(t *testing.T) {
			source := program(t, shape)
			want := heading.FindStringSubmatch(source)
			report := checkVerdict(t, save(t, source), want[2], lab.Options{})
			assert.Equal(t, want[1], strconv.Itoa(report.Level))
			assert.Equal(t, want[3], append(report.Causes(), "")[0])
			assert.Regexp(t, `(^|\n)Ran \w+, .*\nLevel `+want[1]+` of 5: .*\n$`, textOf(t, report))
			assert.Equal(t, report.Level >= 4, strings.Contains(textOf(t, report), "solves the exercise"))
		})
	}
}

func TestEachOfSeveralCrawlsGetsAVerdict(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	name := save(t, program(t, "three_crawls"))
	report := grade(t, name, lab.Options{})
	assert.Contains(t, textOf(t, report), "the best counts: together at line")
	assert.Regexp(t, `(?s)careless at line \d+ reaches level 0.*together at line \d+ reaches level 5.*oneByOne at line \d+ reaches level 2`,
		strings.Join(report.Notes, "\n"))

	assert.Equal(t, "serial", kinds(grade(t, name, lab.Options{Replay: "diamond+crawl3"})))
	early := grade(t, name, lab.Options{Replay: "diamond+crawl1"})
	assert.Contains(t, early.Faults[0].Message, "main went on to its next crawl")
}

func TestFetchingPastTheDepthCostsTheBonus(t *testing.T) {
	t.Parallel()
	name := save(t, program(t, "depth_ignored"))
	report := grade(t, name, lab.Options{Replay: "shortcut"})
	assert.Equal(t, 4, report.Level)
	assert.Empty(t, report.Faults)
	assert.Contains(t, report.Notes[0], "deep: /f was fetched, though it is past depth 4")
	assert.Contains(t, report.Notes[1], "Ran main")
	assert.Equal(t, 1, strings.Count(textOf(t, report), "Ran main"))

	report = grade(t, name, lab.Options{Replay: "shortcut", Level: 5})
	assert.Equal(t, "deep", kinds(report))
}

func TestACopiedLockLeadsAndChangesNoLevel(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	source := read(t, "../examples/strategies/lecture/mutex/main.go") + "\nfunc unused(mu sync.Mutex) {}\n"
	report := grade(t, save(t, source), lab.Options{})
	assert.Equal(t, 5, report.Level)
	assert.Empty(t, report.Faults)
	assert.Regexp(t, `^note: A lock .* unused passes lock by value`, textOf(t, report))
}

func TestAProgramWithNoTimerGetsNoAdviceOnTimers(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	const sleeps = "func (c canned) Fetch(url string) (string, []string, error) {\n\ttime.Sleep(time.Second)"
	source := strings.Replace(program(t, "sleep_in_main"), "\ttime.Sleep(time.Second)\n", "", 1)
	source = strings.Replace(source, "func (c canned) Fetch(url string) (string, []string, error) {", sleeps, 1)
	report := grade(t, save(t, source), lab.Options{Replay: "diamond+slow2"})
	assert.Equal(t, "unfinished work not counted", report.Causes()[0])
	assert.NotRegexp(t, `clock|set time`, textOf(t, report))
}

func TestAProgramThatWaitsForAKeyIsToldWhyItEndsEarly(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	source := strings.Replace(program(t, "sleep_in_main"), "time.Sleep(time.Second)", "fmt.Scanln(new(time.Duration))", 1)
	report := grade(t, save(t, source), lab.Options{Replay: "diamond+slow2"})
	assert.Contains(t, report.Faults[0].Message, "Waiting for a key")
}

func TestAPanicGetsItsCause(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	source := program(t, "closes_too_soon")
	assert.Contains(t, grade(t, save(t, source), lab.Options{Replay: "diamond"}).Causes(), "channel closed too soon")
	source = strings.Replace(source, "close(bodies)", "new(sync.WaitGroup).Done()", 1)
	assert.Contains(t, grade(t, save(t, source), lab.Options{Replay: "single"}).Causes(), "Done without Add")
}

func TestItSaysHowToNameADepthThatItCannotFind(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	source := strings.Replace(program(t, "depth_comes_last"), "0, 4)", "2, 4)", 1)
	report := grade(t, save(t, source), lab.Options{Replay: "chain"})
	assert.Contains(t, textOf(t, report), "call it depth or maxDepth")
}

func TestEachCauseNamesAPartOfTheLesson(t *testing.T) {
	var parts []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*?)\r?$`).FindAllStringSubmatch(read(t, "../docs/strategies.md"), -1) {
		parts = append(parts, strings.NewReplacer(":", "", " ", "-").Replace(strings.ToLower(heading[1])))
	}
	named := regexp.MustCompile(`lesson \+ "#(.*)"`).FindAllStringSubmatch(read(t, "advice.go"), -1)
	require.NotEmpty(t, named)
	for _, part := range named {
		assert.Contains(t, parts, part[1])
	}
}

// The go command here is a script, which offers compiled packages of a release that is yet to come.
func TestItSaysWhenGoIsNewerThanTheGrader(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	compiled, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", "errors").Output()
	require.NoError(t, err)
	archive := []byte(read(t, strings.TrimSpace(string(compiled))))
	const header = "\n$$B\nu" // The format's version follows.
	at := strings.Index(string(archive), header)
	require.Positive(t, at)
	archive[at+len(header)] = 99

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "errors.a"), archive, 0o600))
	script := []byte("#!" + shell + "\necho errors \"$PATH/errors.a\"\n")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), script, 0o700))
	t.Setenv("PATH", dir)
	_, err = lab.Grade(t.Context(), save(t, "package main\nimport _ \"errors\""), lab.Options{})
	assert.ErrorContains(t, err, "install it again")
}
