package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func demo(ctx context.Context, out io.Writer) error {
	const seed = "https://example.com/"
	site := crawlertest.Site{}
	var home crawlertest.Page
	for i := range 99 {
		url := fmt.Sprint(seed, i)
		site[url] = crawlertest.Page{Links: []string{seed}, Delay: 50 * time.Millisecond}
		home.Links = append(home.Links, url)
	}
	site[seed] = home

	var read [3]atomic.Int64
	err := withRedis(ctx, func(redisURL string) error {
		crawlers, ctx := errgroup.WithContext(ctx)
		for i := range read {
			count := crawler.WithHandler(func(context.Context, *crawler.Page) error {
				read[i].Add(1)
				return nil
			})
			crawlers.Go(func() error {
				// The limit for a host holds for all three together.
				return join(ctx, redisURL, seed, count, crawler.WithFetcher(site), crawler.WithConcurrency(2), crawler.WithHostConcurrency(6))
			})
		}
		return crawlers.Wait()
	})
	if err != nil {
		return err
	}
	a := read[0].Load()
	b := read[1].Load()
	c := read[2].Load()
	_, err = fmt.Fprintf(out, "three crawlers read %d + %d + %d = %d of %d pages\n", a, b, c, a+b+c, len(site))
	return err
}

// withRedis runs a private server, which saves nothing, for the time of a call.
func withRedis(ctx context.Context, call func(redisURL string) error) (err error) {
	dir, err := os.MkdirTemp("", "redis")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	socket := filepath.Join(dir, "socket")
	server := exec.Command("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir)
	if err := server.Start(); err != nil {
		return fmt.Errorf("%w: install it with `apt-get install redis-server` or `brew install redis`", err)
	}
	defer func() { err = errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()) }()

	// The server is ready once its socket exists.
	deadline := time.Now().Add(30 * time.Second)
	for {
		_, err := os.Stat(socket)
		if err == nil {
			return call("unix://" + socket)
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("redis-server did not start: %w", err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
