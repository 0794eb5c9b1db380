package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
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
	others            int      // These URLs were asked for and are not pages, such as dead links.
	paths             []string // of the pages, where the server lists them
}

type measurement struct {
	served
	wall, cpu time.Duration
	peakBytes int64
}

// measure returns each command's run with the median time. The commands take
// turns, so that a slow spell of the machine falls on all alike. proxy may be "".
func (b *bench) measure(ctx context.Context, s server, runs int, proxy string, commands ...[]string) ([]measurement, error) {
	all := make([][]measurement, len(commands))
	medians := make([]measurement, len(commands))
	for range runs {
		for i, command := range commands {
			m, err := b.measureOnce(ctx, s, proxy, command)
			for tries := 1; tries < 4 && command[0] == "wget2" && isCrash(err); tries++ { // Version 1.99.1 sometimes does.
				log.Print("wget2 has crashed, so its run is repeated")
				_, _ = s.take() // This drops the requests of the half run, which lack some pages.
				m, err = b.measureOnce(ctx, s, proxy, command)
			}
			if err != nil {
				return medians, err
			}
			all[i] = append(all[i], m)
		}
	}
	for i, ms := range all {
		slices.SortFunc(ms, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = ms[runs/2]
	}
	return medians, nil
}

// isCrash reports whether a signal ended the command under GNU time.
func isCrash(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() > 128
}

// foundDeadLink reports whether err is the exit status for a dead link, which some
// manuals have. It is 1 for crawl, and 8 for wget2.
func foundDeadLink(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && (exit.ExitCode() == 1 || exit.ExitCode() == 8)
}

// underGNUTime returns a command whose peak memory is written to the file report.
// A direct child of this process would inherit this one's peak.
func underGNUTime(ctx context.Context, report string, command []string) *exec.Cmd {
	args := append([]string{"--quiet", "--format=%M", "--output=" + report}, command...)
	return exec.CommandContext(ctx, "time", args...)
}

// measureOnce runs a command in a new, empty folder.
func (b *bench) measureOnce(ctx context.Context, s server, proxy string, command []string) (m measurement, err error) {
	report := b.path("time")
	cmd := underGNUTime(ctx, report, command)
	cmd.Env = append(os.Environ(), "HTTP_PROXY="+proxy, "http_proxy="+proxy, "NO_PROXY=", "no_proxy=")
	cmd.Env = append(cmd.Env, b.env...)
	cmd.Dir, err = os.MkdirTemp(b.dir, "run")
	if err != nil {
		return m, err
	}
	// If saved files stayed, the next command that syncs the disk would pay for them.
	defer func() { err = errors.Join(err, os.RemoveAll(cmd.Dir)) }()
	start := time.Now()
	out, err := cmd.CombinedOutput()
	m.wall = time.Since(start)
	if err != nil && !foundDeadLink(err) {
		return m, fmt.Errorf("%s (with GNU time): %w\n%s", command[0], err, out)
	}
	m.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	m.peakBytes, err = readKilobytes(report)
	if err != nil {
		return m, err
	}
	m.served, err = s.take()
	if err != nil {
		return m, fmt.Errorf("%s: %w", command[0], err)
	}
	if m.pages == 0 {
		return m, fmt.Errorf("%s read no page\n%s", command[0], out)
	}
	return m, nil
}

func readKilobytes(name string) (int64, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return 0, err
	}
	kilobytes, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return kilobytes << 10, err
}

// over returns how many times as long as other this run took.
func (m measurement) over(other measurement) float64 { return m.wall.Seconds() / other.wall.Seconds() }

// printTableHead starts a Markdown table, which can be pasted into the docs.
func printTableHead(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
}

func printHeading(title, lastColumn string) {
	printTableHead(title, "time s", "CPU s", "peak MB", "pages", "asked twice", lastColumn)
}

func (m measurement) print(name, lastColumn string) {
	fmt.Printf("| %s | %.3f | %.2f | %.0f | %d | %d | %s |\n",
		name, m.wall.Seconds(), m.cpu.Seconds(), float64(m.peakBytes)/1e6, m.pages, m.duplicates, lastColumn)
}
