// Bench measures the crawl command beside colly, wget2 and a bare downloader.
// Run it from this folder; docs/performance.md has the figures.
//
//	go run . [-runs 5] [-pages 1000000] [-only sqlite] [manuals] [flags] [scale] [latency] [links] [hosts] [more-hosts]
//
// # The manuals
//
// Pages are gzipped in advance, so that the server is not the limit. These programs
// read each manual, and -runs scales how often:
//
//   - The floor downloads the known list of pages, 16 at a time, and discards them.
//     It asks for no dead link or robots.txt. It runs 9 times.
//   - The command has the flags --depth -1 --concurrency 16 --per-host 16 --quiet,
//     and its default safety on. It runs 9 times, and 3 more with --out to an empty folder.
//   - The library is crawler.New() and a Pages loop. It runs 5 times with the ballast,
//     and 5 times without.
//   - colly is async, with 16 requests in parallel and a tuned transport. It runs 9 times.
//   - wget2 has 16 threads, and saves pages and no assets. It runs 3 times.
//
// The server's log gives the pages and the other requests. The benchmark fails if a
// run reads other pages than the first, gets a page with another protocol or encoding,
// or asks for another host. Such a request goes to a proxy on loopback that forwards nothing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"
)

type bench struct {
	dir   string // programs and scratch files
	runs  int
	pages int
	only  string   // Only the manuals with this in their name are read.
	env   []string // These variables are set for each measured command.
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() (err error) {
	var b bench
	flag.IntVar(&b.runs, "runs", 5, "how often to repeat a measurement, more for the main ones and less for those that save; the median counts")
	flag.IntVar(&b.pages, "pages", 1_000_000, "the size of the largest generated site")
	flag.StringVar(&b.only, "only", "", "read only the manuals whose package has this in its name")
	flag.Parse()
	if b.runs < 1 || b.pages < 1000 {
		return errors.New("want -runs of at least 1 and -pages of at least 1000")
	}
	parts := map[string]func(context.Context) error{
		"manuals":    b.manuals,
		"flags":      b.flags,
		"scale":      b.scale,
		"latency":    b.latency,
		"links":      b.links,
		"hosts":      b.hosts,
		"more-hosts": b.moreHosts,
	}
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = []string{"manuals", "flags", "latency", "scale"}
	}
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("unknown part %q: want manuals, flags, scale, latency, links, hosts or more-hosts", name)
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	b.dir, err = os.MkdirTemp("", "crawler-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.build(ctx); err != nil {
		return err
	}
	for _, name := range chosen {
		if err := parts[name](ctx); err != nil {
			return err
		}
	}
	return nil
}

// build makes the command in its own module, so it is the one that users get.
func (b *bench) build(ctx context.Context) error {
	for dir, pkg := range map[string]string{".": "./peers/...", "..": "./cmd/crawl"} {
		cmd := exec.CommandContext(ctx, "go", "build", "-C", dir, "-o", b.dir+"/", pkg)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// crawl returns the command line that every measurement starts from.
func (b *bench) crawl(args ...string) []string {
	return append([]string{b.path("crawl"), "--depth=-1", "--concurrency=16", "--per-host=16", "--quiet"}, args...)
}
