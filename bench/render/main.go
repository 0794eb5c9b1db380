//go:build linux

// Render measures the crawl command with --render, with --render=auto and with no
// browser, and counts what the last two miss. It also counts the pages that auto
// renders of the Python manual alone. Run it from the folder above this one;
// docs/performance.md has the figures.
//
//	render/site/build.sh /tmp/mixed
//	go run ./render /tmp/mixed/www
//
// The argument may be any folder with an index.html. Rendering every page takes
// minutes, so -keep names a folder that keeps that run for the next time.
//
// CPU time is that of the command and all processes of its browser. A word is a run
// of letters and digits, and is missed if a page has it less often than under
// --render. A link is an href without its #fragment. A request for another host
// goes to a proxy that forwards nothing.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

const pythonManual = "/usr/share/doc/python3.11/html"

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("render: ", err)
	}
}

func run() (err error) {
	program := flag.String("crawl", "", "the command to measure (default built from this repository)")
	keep := flag.String("keep", "", "a folder that keeps the run with --render")
	flag.Parse()
	if flag.NArg() != 1 {
		return errors.New("usage: render [-crawl PROGRAM] [-keep DIR] SITE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "render")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	if *program == "" {
		*program = filepath.Join(scratch, "crawl")
		out, err := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", *program, "./cmd/crawl").CombinedOutput()
		if err != nil {
			return fmt.Errorf("building the command: %w\n%s", err, out)
		}
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Print("refused a request for ", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	c := command{program: *program, proxy: proxy.URL}

	fullDir := cmp.Or(*keep, filepath.Join(scratch, "full"))
	if err := compareModes(ctx, c, flag.Arg(0), fullDir, scratch); err != nil {
		return err
	}
	manual, err := c.measure(ctx, pythonManual, "--render=auto", filepath.Join(scratch, "manual"))
	if err != nil {
		return err
	}
	fmt.Printf("\nOf the Python manual's %d pages, auto rendered %d.\n", len(manual.pages), manual.Rendered)
	return nil
}

// compareModes prints a table with a row for each way to crawl site.
func compareModes(ctx context.Context, c command, site, fullDir, scratch string) error {
	full, err := renderInFull(ctx, c, site, fullDir)
	if err != nil {
		return err
	}
	auto, err := c.measure(ctx, site, "--render=auto", filepath.Join(scratch, "auto"))
	if err != nil {
		return err
	}
	plain, err := c.measure(ctx, site, noBrowser, filepath.Join(scratch, "plain"))
	if err != nil {
		return err
	}
	fmt.Println("| flag | pages | rendered | CPU | CPU ÷ `--render`'s | pages missed or incomplete | words missed | links missed |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, r := range []result{full, auto, plain} {
		missed := r.pages.missedOf(full.pages, r.Mode)
		fmt.Printf("| `%s` | %d | %d | %.1f s | %.3f | %d | %d | %d |\n", r.Mode, len(r.pages), r.Rendered,
			r.CPU.Seconds(), r.CPU.Seconds()/full.CPU.Seconds(), missed.pages, missed.words, missed.links)
	}
	return nil
}

// renderInFull crawls site with --render into dir, unless an earlier run has done so.
func renderInFull(ctx context.Context, c command, site, dir string) (result, error) {
	var full result
	record := filepath.Join(dir, "result.json")
	data, err := os.ReadFile(record)
	if err == nil {
		if err := json.Unmarshal(data, &full); err != nil {
			return result{}, err
		}
		full.pages, err = readPages(dir)
		return full, err
	}
	// Mkdir fails on what half a run has left, whose pages would cost nothing now.
	if err := os.Mkdir(dir, 0o777); err != nil {
		return result{}, err
	}
	full, err = c.measure(ctx, site, "--render", dir)
	if err != nil {
		return result{}, err
	}
	data, err = json.Marshal(full)
	if err != nil {
		return result{}, err
	}
	return full, os.WriteFile(record, data, 0o666)
}
