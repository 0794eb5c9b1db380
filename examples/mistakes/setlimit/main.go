// Setlimit shows tasks that start tasks under errgroup's SetLimit. At the limit
// Go waits for a free slot, and every slot is held by a task that is waiting in
// Go. A TaskQueue's Push never waits.
package main

import (
	"context"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

// A tree, so that no seen set is needed.
var site = web.Links{"/": {"/a", "/b"}, "/a": {"/c"}, "/b": {}, "/c": {}}

func broken(w *web.Web) {
	var g errgroup.Group
	g.SetLimit(2)
	var crawl func(url string)
	crawl = func(url string) {
		g.Go(func() error {
			links, err := w.Fetch(url)
			for _, link := range links {
				crawl(link) // MISTAKE: waits for a slot while holding one
			}
			return err
		})
	}
	crawl("/")
	if err := g.Wait(); err != nil {
		log.Print(err)
	}
}

func fixed(w *web.Web) {
	queue := crawler.NewTaskQueue(2)
	var crawl func(url string)
	crawl = func(url string) {
		queue.Push(func(context.Context) error {
			links, err := w.Fetch(url)
			for _, link := range links {
				crawl(link) // joins the queue, and this task ends
			}
			return err
		})
	}
	crawl("/")
	if err := queue.Run(context.Background()); err != nil {
		log.Print(err)
	}
}

func main() {
	web.Show("broken", site, broken)
	web.Show("fixed", site, fixed)
}
