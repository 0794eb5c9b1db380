package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// keptOpen hosts keep their connections. With those of the workers, that makes 1,024 sockets.
const keptOpen = 1024 - workers

// floor makes the crawler's requests with bare net/http, and keeps to the same
// delay and the same number of sockets. It knows every URL in advance, and only
// unzips the pages. It looks each name up once, and resumes TLS sessions.
//
// The hosts take turns, so no choice of connections to keep would save more handshakes.
func floor(seeds []string, config *tls.Config) error {
	var addresses sync.Map
	config.ClientSessionCache = tls.NewLRUClientSessionCache(len(seeds))
	transport := &http.Transport{
		TLSClientConfig:   config,
		ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, name string) (net.Conn, error) {
			if address, ok := addresses.Load(name); ok {
				return new(net.Dialer).DialContext(ctx, network, address.(string))
			}
			conn, err := new(net.Dialer).DialContext(ctx, network, name)
			if err == nil {
				addresses.Store(name, conn.RemoteAddr().String())
			}
			return conn, err
		},
	}

	ready := make([]time.Time, len(seeds))
	for _, path := range []string{"robots.txt", "", "1", "2"} {
		var round errgroup.Group
		for worker := range workers {
			round.Go(func() error {
				for i := worker; i < len(seeds); i += workers {
					time.Sleep(time.Until(ready[i]))
					if err := download(transport, seeds[i]+path, i < keptOpen); err != nil {
						return err
					}
					ready[i] = time.Now().Add(delay)
				}
				return nil
			})
		}
		if err := round.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func download(transport *http.Transport, url string, keepOpen bool) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Close = !keepOpen
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.Discard, resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}
