// Floor downloads the URLs in the file at its argument and looks at none. No
// crawler on net/http can be faster.
package main

import (
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"
)

const parallel = 16

func main() {
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: parallel}}
	var g errgroup.Group
	g.SetLimit(parallel)
	for url := range strings.FieldsSeq(string(list)) {
		g.Go(func() error {
			resp, err := client.Get(url)
			if err != nil {
				return err
			}
			_, err = io.Copy(io.Discard, resp.Body)
			return errors.Join(err, resp.Body.Close())
		})
	}
	if err := g.Wait(); err != nil {
		log.Fatal(err)
	}
}
