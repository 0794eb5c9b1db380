// Package firstpass does some tasks of a crawl before all the others.
//
// A crawl that trusts sitemaps must have read them all before it judges any page,
// and no strategy promises such an order. So a small crawl reads the sitemaps
// first. The real crawl still has their tasks, and gets the results from here.
//
// The first pass cannot cover a seed that arrives late, or a seed that is a sitemap
// whose URL does not end in .xml or .xml.gz. A page that is reached before such a
// sitemap counts as not listed. In a shared crawl each process makes its own first
// pass, and those requests do not wait for the other processes.
package firstpass

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/strategy"
)

const (
	// maxBytes bounds the results that are kept. The real crawl does the other tasks again.
	maxBytes = 64 << 20
	// taskBytes is about what a task takes beside its key.
	taskBytes = 80
)

// A pass holds what the first pass has learned.
type pass struct {
	step strategy.Step

	mu      sync.Mutex
	results map[string]frontier.Result // The key is that of a finished task.
	bytes   int
	hosts   map[string]host
}

// A host is what the real crawl must know of a host: its robots.txt, its limit and its pause.
type host struct {
	state frontier.Result
	clock time.Time // No request starts before then.
}

// Run does the seeds, and the tasks that they lead to for which goesFirst is true.
// It returns the step for the real crawl, which does not repeat their requests.
func Run(ctx context.Context, step strategy.Step, workers int, seeds []frontier.Task, goesFirst func(frontier.Task) bool) (strategy.Step, error) {
	p := &pass{step: step, results: map[string]frontier.Result{}, hosts: map[string]host{}}
	first := func(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
		result, err := p.record(ctx, lease, freeHost)
		result.Children = slices.DeleteFunc(slices.Clone(result.Children), func(t frontier.Task) bool { return !goesFirst(t) })
		return result, err
	}
	pacer := strategy.NewPacer(first, workers, new(atomic.Int64))
	return p.replay, strategy.Mutex(ctx, pacer, strategy.NewSeeds(slices.Values([][]frontier.Task{seeds}), false))
}

func (p *pass) record(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
	freed := false
	result, err := p.step(ctx, lease, func(r frontier.Result) {
		freed = true
		p.noteHost(lease.Host, r)
		freeHost(r)
	})
	if !freed {
		p.noteHost(lease.Host, result)
	}
	if err != nil || result.Retry {
		return result, err
	}
	size := 0
	for _, child := range result.Children {
		size += len(child.Key) + taskBytes
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes+size <= maxBytes {
		p.bytes += size
		p.results[lease.Key] = frontier.Result{Children: result.Children, Memo: result.Memo, Park: result.Park, Data: result.Data}
	}
	return result, nil
}

// noteHost applies a result to its host, as a frontier does.
func (p *pass) noteHost(name string, r frontier.Result) {
	if name == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[name]
	if until := time.Now().Add(r.HostDelay); until.After(h.clock) {
		h.clock = until
	}
	if r.HostLimit > 0 {
		h.state.HostLimit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		h.state.HostData = r.HostData
		h.state.HostDataDisposable = r.HostDataDisposable
	}
	p.hosts[name] = h
}

func (p *pass) replay(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
	if result, ok := p.known(lease); ok {
		result.ID = lease.ID
		return result, nil
	}
	return p.step(ctx, lease, freeHost)
}

// known returns the result of a lease that needs no visit. The first lease of each
// host only hands that host's state to the real crawl, and its task comes back.
func (p *pass) known(lease frontier.Lease) (_ frontier.Result, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h, ok := p.hosts[lease.Host]; ok {
		result := h.state
		if len(lease.HostData) > 0 { // The frontier knows the host already.
			result = frontier.Result{}
		}
		result.Retry = true
		result.HostDelay = max(time.Until(h.clock), 0)
		if result.HostDelay == 0 {
			delete(p.hosts, lease.Host)
		}
		return result, true
	}
	result, ok := p.results[lease.Key]
	delete(p.results, lease.Key)
	return result, ok
}
