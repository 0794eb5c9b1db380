//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

const noBrowser = "--render=false"

// A command is the crawl command, with the proxy that it uses for all but loopback.
type command struct {
	program, proxy string
}

// A result is what one crawl found and cost.
type result struct {
	Mode     string
	CPU      time.Duration
	Rendered int
	pages    pages
}

var renderedInSummary = regexp.MustCompile(`(\d+) rendered`)

// measure serves the folder site, crawls all of it with the flag mode, and saves its pages in dir.
func (c command) measure(ctx context.Context, site, mode, dir string) (result, error) {
	if err := adoptOrphans(); err != nil {
		return result{}, err
	}
	server := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer server.Close()
	cmd := exec.CommandContext(ctx, c.program, mode, "--depth=-1", "--timeout=3m", "--out="+dir, server.URL)
	cmd.Env = append(os.Environ(), "HTTP_PROXY="+c.proxy, "HTTPS_PROXY="+c.proxy, "NO_PROXY=", "no_proxy=")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err := cmd.Run()
	// The status is 1 if the site has a dead link, as manuals do.
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		return result{}, fmt.Errorf("%s %s: %w\n%s", c.program, mode, err, &stderr)
	}
	log.Printf("%s on %s:\n%s", mode, site, &stderr)

	orphans, err := waitForOrphans()
	if err != nil {
		return result{}, err
	}
	r := result{Mode: mode, CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime() + orphans}
	if mode != noBrowser {
		r.Rendered, err = renderedIn(stderr.String())
		if err != nil {
			return result{}, err
		}
	}
	r.pages, err = readPages(dir)
	return r, err
}

func renderedIn(summary string) (int, error) {
	match := renderedInSummary.FindStringSubmatch(summary)
	if match == nil {
		return 0, errors.New("the summary does not say how many pages were rendered")
	}
	return strconv.Atoi(match[1])
}

// adoptOrphans makes this process the parent of any descendant that loses its own.
// CPU time is reported only to a parent that waits, and the browser does not wait
// for all of its processes.
func adoptOrphans() error {
	const setChildSubreaper = 36 // PR_SET_CHILD_SUBREAPER in prctl(2)
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	if errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

// waitForOrphans waits until no child is left, and returns their CPU time.
func waitForOrphans() (time.Duration, error) {
	var total time.Duration
	for {
		var usage syscall.Rusage
		_, err := syscall.Wait4(-1, nil, 0, &usage)
		if errors.Is(err, syscall.ECHILD) {
			return total, nil
		}
		if err != nil {
			return 0, os.NewSyscallError("wait4", err)
		}
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
}
