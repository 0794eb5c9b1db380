package polite

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/weburl"
	"github.com/crawler/crawler/internal/wire"
)

// stateVersion starts a host's data, which frontiers store.
const stateVersion = 1

type hostState struct {
	closedUntil time.Time // The end of a Retry-After that is longer than MaxWait.
	origins     [2]origin // http and https share a delay, but each has its own robots.txt.
}

type origin struct {
	expires time.Time // The rules, or the failure, hold until then.
	rules   robots.Rules
	failure string

	// A visit makes one request, so these carry a fetch of robots.txt to the next.
	redirect       string
	hops, attempts int
}

func (s *hostState) origin(url string) *origin {
	if weburl.IsSecure(url) {
		return &s.origins[1]
	}
	return &s.origins[0]
}

func (s *hostState) encode() []byte {
	b := wire.AppendInt(nil, stateVersion)
	b = wire.AppendInt(b, max(s.closedUntil.UnixMilli(), 0))
	for _, o := range s.origins {
		b = wire.AppendInt(b, max(o.expires.UnixMilli(), 0))
		b = wire.AppendString(b, o.rules.Paths)
		b = wire.AppendString(b, o.rules.Sitemaps)
		b = wire.AppendInt(b, o.rules.Delay)
		b = wire.AppendString(b, o.failure)
		b = wire.AppendString(b, o.redirect)
		b = wire.AppendInt(b, o.hops)
		b = wire.AppendInt(b, o.attempts)
	}
	return b
}

func decodeHost(data []byte) (s hostState, err error) {
	if len(data) == 0 {
		return s, nil
	}
	r := wire.NewReader(data)
	if version := r.Int(); version != stateVersion {
		return s, fmt.Errorf("a host's state has format %d, and this version reads %d", version, stateVersion)
	}
	s.closedUntil = time.UnixMilli(r.Int64())
	for i := range s.origins {
		s.origins[i] = origin{
			expires:  time.UnixMilli(r.Int64()),
			rules:    robots.Rules{Paths: r.Bytes(), Sitemaps: r.Bytes(), Delay: time.Duration(r.Int64())},
			failure:  r.Text(),
			redirect: r.Text(),
			hops:     r.Int(),
			attempts: r.Int(),
		}
	}
	return s, r.Err()
}
