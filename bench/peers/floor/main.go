// Floor downloads the URLs in the file at its argument with plain net/http, and
// looks at none. It is a crawl with all the crawling taken out.
package main

import (
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/bench/peers/internal/ballast"
)

const parallel = 16

func main() {
	release := ballast.Hold()
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	urls := strings.Fields(string(list))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: parallel}}
	// The first request goes alone, so that HTTP/2 makes one handshake and not sixteen.
	if err := download(client, urls[0]); err != nil {
		log.Fatal(err)
	}
	var g errgroup.Group
	g.SetLimit(parallel)
	for _, url := range urls[1:] {
		g.Go(func() error { return download(client, url) })
	}
	if err := g.Wait(); err != nil {
		log.Fatal(err)
	}
	release()
}

func download(client *http.Client, url string) error {
	resp, err := client.Get(url)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return errors.Join(err, resp.Body.Close())
}
