// Hosts reads the benchmark's many TLS hosts, with the library or as the floor.
// It asks only the given DNS server, and trusts only the given root.
//
// If HOSTS_PROFILES names a folder, it writes a CPU profile and a heap profile there.
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

const (
	workers = 16 // This is the library's default.
	delay   = 2 * time.Second
)

func main() {
	if err := run(); err != nil {
		log.Print(err)
		os.Exit(2) // The benchmark takes 1 to mean a dead link.
	}
}

func run() (err error) {
	mode := flag.String("mode", "memory", "floor, or the crawler's frontier: memory or disk")
	dns := flag.String("dns", "", "the address of the DNS server")
	rootFile := flag.String("root", "", "a file with the root certificate")
	seedFile := flag.String("seeds", "", "a file with the first URL of each host")
	flag.Parse()

	root, rootErr := os.ReadFile(*rootFile)
	list, listErr := os.ReadFile(*seedFile)
	if err := errors.Join(rootErr, listErr, os.Setenv("NO_PROXY", "*")); err != nil {
		return err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(root) {
		return fmt.Errorf("%s holds no certificate", *rootFile)
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *dns)
	}}

	read := func() error { return readHosts(*mode, strings.Fields(string(list)), config) }
	if dir := os.Getenv("HOSTS_PROFILES"); dir != "" {
		return profile(filepath.Join(dir, *mode), read)
	}
	return read()
}

func profile(prefix string, work func() error) error {
	var cpu, heap bytes.Buffer
	if err := pprof.StartCPUProfile(&cpu); err != nil {
		return err
	}
	err := work()
	pprof.StopCPUProfile()
	err = errors.Join(err, pprof.WriteHeapProfile(&heap))
	return errors.Join(err, os.WriteFile(prefix+".cpu", cpu.Bytes(), 0o666), os.WriteFile(prefix+".heap", heap.Bytes(), 0o666))
}

func readHosts(mode string, seeds []string, config *tls.Config) error {
	switch mode {
	case "floor":
		return floor(seeds, config)
	case "memory":
		return crawl(seeds, config)
	case "disk":
		state, err := diskfrontier.Open("crawl.db")
		if err != nil {
			return err
		}
		return errors.Join(crawl(seeds, config, crawler.WithFrontier(state)), state.Close())
	}
	return fmt.Errorf("unknown mode %q", mode)
}

// crawl has the default settings but for the delay. It allows no retry, so that a failure shows.
func crawl(seeds []string, config *tls.Config, opts ...crawler.Option) error {
	fetcher := &crawler.HTTPFetcher{TLSConfig: config}
	c, err := crawler.New(append(opts, crawler.WithFetcher(fetcher), crawler.WithDelay(delay), crawler.WithRetries(0))...)
	if err != nil {
		return err
	}
	return c.Run(context.Background(), seeds...)
}
