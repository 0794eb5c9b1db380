package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A server is the judge of what a crawler did.
type server interface {
	// take returns what was served since the last call.
	take() (served, error)
}

type served struct {
	pages, duplicates int
	paths             []string // of the pages, where the server lists them
}

type measurement struct {
	served
	wall, cpu time.Duration
	peakBytes int64
}

// measure runs a command, each time in a new empty folder, and returns the run
// with the median time. proxy may be "".
func (b *bench) measure(ctx context.Context, s server, runs int, proxy string, command []string) (measurement, error) {
	all := make([]measurement, runs)
	for i := range all {
		dir, err := os.MkdirTemp(b.dir, "run")
		if err != nil {
			return measurement{}, err
		}
		// GNU time, since a child of this process would inherit its peak memory.
		report := b.path("time")
		cmd := exec.CommandContext(ctx, "time", append([]string{"--quiet", "--format=%M", "--output=" + report}, command...)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "HTTP_PROXY="+proxy, "http_proxy="+proxy, "NO_PROXY=", "no_proxy=")
		start := time.Now()
		out, err := cmd.CombinedOutput()
		m := &all[i]
		m.wall = time.Since(start)
		// A manual has a dead link: crawl then exits with 1, and wget2 with 8.
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 && exit.ExitCode() != 8) {
			return *m, fmt.Errorf("%s (with GNU time): %w\n%s", command[0], err, out)
		}
		m.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		if m.peakBytes, err = readKilobytes(report); err != nil {
			return *m, err
		}
		if m.served, err = s.take(); err != nil {
			return *m, err
		}
		if m.pages == 0 {
			return *m, fmt.Errorf("%s read no page\n%s", command[0], out)
		}
	}
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	return all[runs/2], nil
}

func readKilobytes(name string) (int64, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return 0, err
	}
	kilobytes, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return kilobytes << 10, err
}

func printHeading(title, lastColumn string) {
	fmt.Printf("\n%-44s %8s %8s %8s %8s %6s  %s\n", title, "time s", "CPU s", "peak MB", "pages", "dupes", lastColumn)
}

func (m measurement) print(name, lastColumn string) {
	fmt.Printf("  %-42s %8.3f %8.2f %8.0f %8d %6d  %s\n",
		name, m.wall.Seconds(), m.cpu.Seconds(), float64(m.peakBytes)/1e6, m.pages, m.duplicates, lastColumn)
}
