package main

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
)

func crawllab(t *testing.T, args ...string) (status int, stdout string, err error) {
	var out, notes strings.Builder
	status, err = run(t.Context(), args, &out, &notes)
	return status, out.String(), err
}

// The test works in an empty folder, as an installed command does.
func TestFromStarterToPass(t *testing.T) {
	serial, err := os.ReadFile("../../examples/strategies/lecture/serial/main.go")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	t.Setenv("GOFLAGS", "-mod=vendor")
	_, _, err = crawllab(t, "--starter", "crawl.go")
	require.NoError(t, err)
	_, _, err = crawllab(t, "--starter", "crawl.go")
	require.ErrorIs(t, err, os.ErrExist)

	status, out, err := crawllab(t, "--json", "--html", "crawl.html", "--replay", "diamond", "crawl.go")
	require.NoError(t, err)
	assert.Equal(t, exitFaults, status)
	assert.True(t, json.Valid([]byte(out)))
	assert.Regexp(t, `^\{"faults":\[\{"kind":"duplicate","message":"/ was fetched twice.*","schedule":"diamond"\}.*\],"schedules":1,"level":0,"notes":\[\]\}\n$`, out)
	assert.FileExists(t, "crawl.html")

	require.NoError(t, os.WriteFile("crawl.go", serial, 0o600))
	status, out, err = crawllab(t, "crawl.go", "--json", "--allow-serial")
	require.NoError(t, err)
	assert.Equal(t, exitPass, status)
	assert.Regexp(t, `^\{"faults":\[\],"schedules":\d+,"level":5,.*\}\n$`, out)

	for _, args := range [][]string{
		{}, {"--nope", "crawl.go"}, {"missing.go"}, {t.TempDir()}, {"--html", "./crawl.go", "crawl.go"}, {"--csv", "other.go", "crawl.go"},
		{"--level", "0", "crawl.go"}, {"--level", "6", "crawl.go"}, {"--play", "."}, {"--replay", "diamond", "."}, {"--csv", "no/marks.csv", "."},
	} {
		status, out, err := crawllab(t, args...)
		assert.Error(t, err, args)
		assert.Equal(t, exitUngraded, status)
		assert.Empty(t, out)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestTheLevelDecidesTheStatus(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	for level, want := range map[string]int{"--seed=0": exitFaults, "--level=4": exitPass, "--level=5": exitFaults} {
		status, out, err := crawllab(t, level, "../../examples/mistakes/plainseen/main.go")
		require.NoError(t, err)
		assert.Equal(t, want, status, level)
		assert.Regexp(t, `\nLevel 4 of 5: main.go solves the exercise. One bonus is open.*\n$`, out)
	}
}

func TestAFileThatIsRefusedHasAResult(t *testing.T) {
	writeFiles(t, map[string]string{"=1+1.go": "=cmd", "b/.hidden.go": "", "b/notes.txt": "", "b/LATE.GO": ""})
	status, out, err := crawllab(t, "--json", "--csv", "marks.csv", ".", "gone.go", "./=1+1.go")
	require.NoError(t, err)
	assert.Equal(t, exitUngraded, status)
	assert.Regexp(t, `^\{"file":"=1\+1.go","faults":\[\],"schedules":0,"level":0,.*"error":".*does not compile.*\n.*LATE.*\n.*gone.go.*\n$`, out)
	assert.Regexp(t, `^file,level,faults,error\n'=1\+1.go,0,,"?'=1\+1.go does not compile: .*\n.*LATE.*\ngone.go,0,,.*\n$`, read(t, "marks.csv"))

	_, out, err = crawllab(t, "--json", "=1+1.go")
	require.Error(t, err)
	assert.Regexp(t, `^\{"faults":\[\],.*"error":".*does not compile`, out)
}

func TestAClassInOneCall(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	twoSteps := read(t, "../../examples/mistakes/twosteps/main.go")
	mutex := read(t, "../../examples/strategies/lecture/mutex/main.go")
	writeFiles(t, map[string]string{
		"class/1/main.go": twoSteps,
		"class/2/main.go": twoSteps,
		"class/3 #&.go":   mutex,
		"class/4.go":      mutex + "\nfunc init() {\n\tfor i := 0; i >= 0; i *= 1 {\n\t}\n}\n",
		"class/5.go":      "package main",
	})
	status, out, err := crawllab(t, "--csv", "marks.csv", "--html", "pictures", "class")
	require.NoError(t, err)
	assert.Equal(t, exitUngraded, status)
	assert.Regexp(t, `(?s)1  class.1.main.go +duplicate.*5  class.3 #&.go\n.*-  class.5.go +not graded.* 2  tested and marked in two steps\n.* 2  level 1\n`, out)

	rows, err := csv.NewReader(strings.NewReader(read(t, "marks.csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 6)
	assert.Equal(t, []string{"1", "duplicate", ""}, rows[1][1:])
	assert.Equal(t, []string{"0", "timeout", ""}, rows[4][1:])
	assert.Contains(t, rows[5][3], "there is no Crawl")

	index := read(t, "pictures/index.html")
	assert.Contains(t, index, "3 #&amp;.go")
	for _, picture := range []string{"001-class-1-main.html", "002-class-2-main.html", "003-class-3.html", "004-class-4.html"} {
		assert.Contains(t, index, `href="`+picture+`"`)
		assert.FileExists(t, "pictures/"+picture)
	}
}
