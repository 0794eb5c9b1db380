package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/crawler/crawler/internal/testenv"
)

// links measures crawl --check: its CPU time beside lychee's, and its memory.
func (b *bench) links(ctx context.Context) error {
	manuals := testenv.Manuals()
	sqlite := manuals[slices.IndexFunc(manuals, func(m testenv.Manual) bool { return m.Package == "sqlite3-doc" })]
	if err := b.checkManual(ctx, sqlite); err != nil {
		return err
	}
	printTableHead("generated pages", "bodies, MB", "broken", "CPU s", "peak MB")
	for _, size := range [][2]int{{10_000, 2_000}, {10_000, 20_000}, {100_000, 2_000}} {
		if err := b.checkGenerated(ctx, size[0], size[1]); err != nil {
			return err
		}
	}
	return nil
}

// A checkRun is what one run of a link checker cost and found.
type checkRun struct {
	measurement
	targets, fragments map[string]bool // The distinct URLs that are missing, and those that lack an anchor.
}

func (b *bench) checkManual(ctx context.Context, manual testenv.Manual) error {
	if _, err := exec.LookPath("lychee"); err != nil {
		return fmt.Errorf("%w; conda-forge has it", err)
	}
	checkers := []struct {
		name    string
		command []string
		read    func(*checkRun, []byte) error
		runs    []checkRun
	}{
		{name: "lychee --offline --include-fragments", read: (*checkRun).readLychee, command: []string{
			"lychee", "--offline", "--include-fragments", "--no-progress", "--format=json", "--root-dir=" + manual.Dir, manual.Dir + "/**/*.html",
		}},
		{name: "crawl --check", read: (*checkRun).readCrawl, command: []string{b.path("crawl"), "--check", "--json", "--quiet", manual.Dir}},
	}
	for range b.runs { // They take turns, so that a slow spell of the machine falls on both.
		for i, c := range checkers {
			run, err := b.runChecker(ctx, c.command, c.read)
			if err != nil {
				return err
			}
			checkers[i].runs = append(checkers[i].runs, run)
		}
	}
	printTableHead(manual.Package, "missing targets", "broken fragments", "CPU s", "share of lychee's", "peak MB")
	var medians []checkRun
	for _, c := range checkers {
		slices.SortFunc(c.runs, func(a, b checkRun) int { return cmp.Compare(a.cpu, b.cpu) })
		m := c.runs[len(c.runs)/2]
		medians = append(medians, m)
		fmt.Printf("| `%s` | %d | %d | %.2f | %.2f | %.0f |\n",
			c.name, len(m.targets), len(m.fragments), m.cpu.Seconds(), m.cpu.Seconds()/medians[0].cpu.Seconds(), float64(m.peakBytes)/1e6)
	}
	theirs := medians[0].urls(manual.Dir)
	ours := medians[1].urls(manual.Dir)
	fmt.Printf("\nOnly lychee reports %q. Only crawl reports %q.\n", without(theirs, ours), without(ours, theirs))
	return nil
}

// urls returns all that a run found, as paths within dir.
func (r checkRun) urls(dir string) (urls []string) {
	for _, found := range []map[string]bool{r.targets, r.fragments} {
		for u := range found {
			urls = append(urls, strings.TrimPrefix(strings.TrimPrefix(u, "file://"), dir))
		}
	}
	slices.Sort(urls)
	return urls
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(u string) bool { return slices.Contains(others, u) })
}

func (b *bench) runChecker(ctx context.Context, command []string, read func(*checkRun, []byte) error) (checkRun, error) {
	run := checkRun{targets: map[string]bool{}, fragments: map[string]bool{}}
	report := b.path("time")
	cmd := underGNUTime(ctx, report, command)
	var stderr strings.Builder
	cmd.Dir = b.dir
	cmd.Stderr = &stderr
	out, err := cmd.Output() // Both checkers exit with an error for a broken link.
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || len(out) == 0 {
		return run, errors.Join(fmt.Errorf("%s (with GNU time) reported nothing broken\n%s", command[0], &stderr), err)
	}
	run.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	run.peakBytes, err = readKilobytes(report)
	return run, errors.Join(err, read(&run, out))
}

func (r *checkRun) add(url string, ofFragment bool) {
	if ofFragment {
		r.fragments[url] = true
	} else {
		target, _, _ := strings.Cut(url, "#")
		r.targets[target] = true
	}
}

func (r *checkRun) readCrawl(out []byte) error {
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var event struct{ Event, URL string }
		if err := d.Decode(&event); err != nil {
			return err
		}
		if event.Event == "broken" {
			r.add(event.URL, strings.Contains(event.URL, "#"))
		}
	}
	return nil
}

func (r *checkRun) readLychee(out []byte) error {
	var report struct {
		Errors map[string][]struct {
			URL    string
			Status struct{ Text string }
		} `json:"error_map"`
	}
	err := json.Unmarshal(out, &report)
	for _, failures := range report.Errors {
		for _, f := range failures {
			r.add(f.URL, strings.Contains(f.Status.Text, "fragment"))
		}
	}
	return err
}

// checkGenerated checks a site whose pages each have five anchors, a menu of five links,
// and five links with fragments to other pages. One page in a thousand has a dead link.
func (b *bench) checkGenerated(ctx context.Context, pages, textBytes int) error {
	text := strings.Repeat("word ", textBytes/len("word "))
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		n, err := strconv.Atoi(strings.TrimPrefix(req.URL.Path, "/page/"))
		if err != nil {
			http.NotFound(w, req)
			return
		}
		page := []byte("<!doctype html><meta charset=utf-8><p>" + text)
		for i := range 5 {
			page = fmt.Appendf(page, "<h2 id=s%d><a href=/page/%[1]d>Menu</a>\n<a href=/page/%d#s%[1]d>More</a></h2>\n", i, (n*5+i)%pages)
		}
		if n%1000 == 0 {
			page = fmt.Appendf(page, "<a href=/gone/%d>Dead</a>", n)
		}
		written, _ := w.Write(page) // If this fails, the count of dead links shows it.
		sent.Add(int64(written))
	}))
	defer server.Close()
	run, err := b.runChecker(ctx, b.crawl("--check", "--json", server.URL+"/page/0"), (*checkRun).readCrawl)
	if err != nil {
		return err
	}
	if len(run.targets) != pages/1000 || len(run.fragments) > 0 {
		return fmt.Errorf("the check of %d pages found %d dead links and %d broken fragments", pages, len(run.targets), len(run.fragments))
	}
	fmt.Printf("| %d | %.0f | %d | %.2f | %.0f |\n", pages, float64(sent.Load())/1e6, len(run.targets), run.cpu.Seconds(), float64(run.peakBytes)/1e6)
	return nil
}
