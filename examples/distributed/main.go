// Distributed shares one crawl between crawlers through Redis.
//
// With no arguments it starts a redis-server of its own, and three crawlers of
// a fake site, which have nothing else in common:
//
//	go run ./examples/distributed
//
// Given a server and a URL it is one crawler. Run it on as many machines as you like:
//
//	go run ./examples/distributed redis://HOST:6379 https://example.com/
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/redis/go-redis/v9"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier/redisfrontier"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch len(os.Args) {
	case 1:
		err = demo(ctx, os.Stdout)
	case 3:
		err = join(ctx, os.Args[1], os.Args[2], crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			_, err := fmt.Println("read", page.URL)
			return err
		}))
	default:
		err = errors.New("usage: distributed [REDIS-URL URL]")
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// join works on the crawl named after seed until all its crawlers are done.
func join(ctx context.Context, redisURL, seed string, opts ...crawler.Option) (err error) {
	server, err := redis.ParseURL(redisURL)
	if err != nil {
		return err
	}
	client := redis.NewClient(server)
	defer func() { err = errors.Join(err, client.Close()) }()

	shared, err := redisfrontier.Open(ctx, client, seed)
	if err != nil {
		return err
	}
	c, err := crawler.New(append(opts, crawler.WithFrontier(shared))...)
	if err != nil {
		return err
	}
	return c.Run(ctx, seed)
}
