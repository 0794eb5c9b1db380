package mirror_test

import (
	"context"
	"errors"
	"log"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/mirror"
)

func Example() {
	site, err := mirror.Open("mirror")
	if err != nil {
		log.Fatal(err)
	}
	c, err := crawler.New(crawler.WithAssets(true), crawler.WithHandler(site.Handle))
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancelCause(context.Background())
	redirects, _ := crawler.On[*crawler.Redirected](c)
	var reader sync.WaitGroup
	reader.Go(func() {
		for r := range redirects {
			if err := site.Redirect(r); err != nil {
				stop(err)
			}
		}
	})
	err = c.Run(ctx, "https://example.com/")
	reader.Wait()
	if err := errors.Join(err, context.Cause(ctx), site.Close()); err != nil {
		log.Fatal(err)
	}
}
