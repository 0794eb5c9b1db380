package polite

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/weburl"
	"github.com/crawler/crawler/internal/wire"
)

// stateVersion starts a host's data, which frontiers store. Version 2 is version
// 1 with more fields at its end.
const stateVersion = 2

// A hostState is what the frontier stores of a host.
type hostState struct {
	closedUntil time.Time // The end of a Retry-After that is longer than MaxWait.
	origins     [2]origin // http and https share a delay, but each has its own robots.txt.
	gavePage    bool      // The host has given a page, in this run or an earlier one.
	outage      outage
	writer      stamp // The run that wrote this state, and when it did.
}

// An origin is what is known of one robots.txt.
type origin struct {
	expires time.Time // The rules, or the failure, hold until then.
	rules   robots.Rules
	failure string
	known   bool // The rules are what the server said. If not, the next run asks again.

	// A visit makes one request, so these carry a fetch of robots.txt to the next.
	redirect       string
	hops, attempts int
}

// A stamp names one run of a crawl, at some moment.
type stamp struct {
	id int64
	at time.Time
}

// isEarlierRunThan reports whether s is from another run, and from before began. A
// later stamp of another run is from a process that shares the crawl.
func (s stamp) isEarlierRunThan(began stamp) bool { return s.id != began.id && !s.at.After(began.at) }

// schemeOf returns the index of the origin of url: 0 for http, and 1 for https.
func schemeOf(url string) int {
	if weburl.IsSecure(url) {
		return 1
	}
	return 0
}

func (s *hostState) origin(url string) *origin { return &s.origins[schemeOf(url)] }

// forgetFailures is for a state that an earlier run wrote. What failed then may
// work now, so this run must find out for itself.
func (s *hostState) forgetFailures() {
	for i, o := range s.origins {
		if !o.known {
			s.origins[i] = origin{redirect: o.redirect, hops: o.hops}
		}
	}
	// If that run was still waiting for the host, this one waits afresh.
	stillWaiting := s.outage.isOn() && s.outage.givenUpUntil.IsZero()
	s.outage = outage{}
	if stillWaiting {
		s.outage.since = time.Now()
	}
}

func (s *hostState) encode() []byte {
	b := wire.AppendInt(nil, stateVersion)
	b = appendTime(b, s.closedUntil)
	for _, o := range s.origins {
		b = appendTime(b, o.expires)
		b = wire.AppendString(b, o.rules.Paths)
		b = wire.AppendString(b, o.rules.Sitemaps)
		b = wire.AppendInt(b, o.rules.Delay)
		b = wire.AppendString(b, o.failure)
		b = wire.AppendString(b, o.redirect)
		b = wire.AppendInt(b, o.hops)
		b = wire.AppendInt(b, o.attempts)
	}

	// Version 2 adds the rest.
	for _, o := range s.origins {
		b = wire.AppendBool(b, o.known)
	}
	b = wire.AppendBool(b, s.gavePage)
	b = appendTime(b, s.outage.since)
	b = appendTime(b, s.outage.givenUpUntil)
	b = wire.AppendInt(b, s.outage.failures)
	b = wire.AppendInt(b, s.outage.status)
	b = wire.AppendString(b, s.outage.cause)
	b = wire.AppendString(b, s.outage.probeURL)
	b = wire.AppendInt(b, s.writer.id)
	return wire.AppendInt(b, s.writer.at.UnixNano())
}

func decodeHost(data []byte) (s hostState, err error) {
	if len(data) == 0 {
		return s, nil
	}
	r := wire.NewReader(data)
	version := r.Int()
	if version < 1 || version > stateVersion {
		return s, fmt.Errorf("a host's state has format %d, and this version reads up to %d", version, stateVersion)
	}
	s.closedUntil = readTime(r)
	for i := range s.origins {
		s.origins[i] = origin{
			expires:  readTime(r),
			rules:    robots.Rules{Paths: r.Bytes(), Sitemaps: r.Bytes(), Delay: time.Duration(r.Int64())},
			failure:  r.Text(),
			redirect: r.Text(),
			hops:     r.Int(),
			attempts: r.Int(),
		}
	}
	if version == 1 {
		// Version 1 does not say whether the host gave a page. Unless its robots.txt
		// failed, it most likely did.
		for i, o := range s.origins {
			s.origins[i].known = !o.expires.IsZero() && o.failure == ""
		}
		s.gavePage = s.origins[0].failure == "" && s.origins[1].failure == ""
		return s, r.Err()
	}
	for i := range s.origins {
		s.origins[i].known = r.Bool()
	}
	s.gavePage = r.Bool()
	s.outage = outage{
		since:        readTime(r),
		givenUpUntil: readTime(r),
		failures:     r.Int(),
		status:       r.Int(),
		cause:        r.Text(),
		probeURL:     r.Text(),
	}
	s.writer = stamp{id: r.Int64(), at: time.Unix(0, r.Int64())}
	return s, r.Err()
}

func appendTime(b []byte, t time.Time) []byte { return wire.AppendInt(b, max(t.UnixMilli(), 0)) }

func readTime(r *wire.Reader) time.Time {
	if ms := r.Int64(); ms != 0 {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}
