// Service crawls for several tenants, who send it seeds over HTTP. Together they
// are as polite to a host as one crawler. SIGTERM lets the requests under way
// finish, and the next start carries on from ./ada.db and the other tenants' files.
package main

import (
	"context"
	"errors"
	"expvar"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

var counts = expvar.NewMap("tenants")

func main() {
	go serveDemoSite("localhost:8081")
	listener, err := net.Listen("tcp", "localhost:8080")
	if err != nil {
		log.Fatal(err)
	}
	log.Print("try: curl -d url=http://localhost:8081 localhost:8080/ada/seeds; curl localhost:8080/debug/vars")
	// Seeds cannot reach a private address unless we name it.
	if err := serve(listener, ".", crawler.WithPrivateHosts("localhost:8081")); err != nil {
		log.Fatal(err)
	}
}

// serve runs until a signal comes, or until one of its parts fails.
func serve(listener net.Listener, stateDir string, opts ...crawler.Option) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	hosts := new(crawler.HostGroup)
	mux := http.NewServeMux()
	mux.Handle("GET /debug/vars", expvar.Handler())
	for _, tenant := range []string{"ada", "bob", "cyd"} {
		seeds := make(chan crawler.Link)
		mux.HandleFunc("POST /"+tenant+"/seeds", func(w http.ResponseWriter, r *http.Request) {
			select {
			case seeds <- crawler.Link{URL: r.FormValue("url")}:
				w.WriteHeader(http.StatusAccepted)
			case <-ctx.Done():
				http.Error(w, "the service is stopping", http.StatusServiceUnavailable)
			}
		})
		own := append([]crawler.Option{crawler.WithSeeds(seeds), crawler.WithHostGroup(hosts), crawler.WithHostConcurrency(2)}, opts...)
		parts.Go(func() error { return crawl(ctx, tenant, stateDir, own) })
	}

	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}
	parts.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.Background())
	})
	parts.Go(func() error { return except(http.ErrServerClosed, server.Serve(listener)) })
	return parts.Wait()
}

// crawl runs one tenant's crawler until ctx ends. Tenants share no pages or cookies.
func crawl(ctx context.Context, tenant, stateDir string, opts []crawler.Option) (err error) {
	state, err := diskfrontier.Open(filepath.Join(stateDir, tenant+".db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()
	c, err := crawler.New(append(opts, crawler.WithFrontier(state))...)
	if err != nil {
		return err
	}
	counts.Set(tenant, expvar.Func(func() any { return c.Stats() }))

	events, _ := c.Subscribe() // The channel is closed when Run returns.
	run, ctx := errgroup.WithContext(ctx)
	run.Go(func() error { return c.Run(context.Background()) }) // The end of ctx would cut requests short.
	run.Go(func() error { <-ctx.Done(); return c.Shutdown(context.Background()) })
	for event := range events {
		log.Println(tenant, event)
	}
	return except(crawler.ErrShutdown, run.Wait())
}

// except returns err, unless it is the one that a clean stop gives.
func except(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
