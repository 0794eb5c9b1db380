package strategy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
)

// A Pacer does for Serial and Mutex what the frontier does for Channel. It waits for
// hosts and retries, and keeps the memos that a shorter path needs.
type Pacer struct {
	step   Step
	hosts  *hosts
	queued *atomic.Int64

	mu    sync.Mutex
	pages map[string]page // It holds at most one entry for each URL in the seen set.
}

// A page has an entry once it has a memo, or once a shorter path has reached it.
type page struct {
	depth int    // The length of the shortest path so far.
	memo  []byte // The page's links, to follow again from a shorter path.
}

// NewPacer returns a Pacer that runs at most concurrency visits at once. It keeps
// queued at the number of unfinished tasks, and holds a small record for each host.
func NewPacer(step Step, concurrency int, queued *atomic.Int64) *Pacer {
	return &Pacer{step: step, hosts: newHosts(concurrency), queued: queued, pages: map[string]page{}}
}

// visit works on a task until it is done, and calls follow with the links that it
// finds. That may be more than once: a login must not wait for the page that needs it.
//
// Under Mutex, each waiting URL has a goroutine in hosts.run. One more call between here
// and there would double the size of all their stacks.
func (p *Pacer) visit(ctx context.Context, task Task, c claim, follow func([]Task)) error {
	if c == shorterPath {
		links, err := p.shorten(ctx, task)
		follow(links)
		return err
	}
	p.queued.Add(1)
	for {
		r, err := p.hosts.run(ctx, task, p.step)
		if err != nil {
			return err
		}
		if !r.Retry {
			links, err := p.finish(ctx, task, r.Children, r.Memo)
			follow(links)
			return err
		}
		follow(r.Children)
		task = requeued(task, r)
		if err := sleep(ctx, r.After); err != nil {
			return err
		}
	}
}

// finish takes the links and the memo of a task that is done, and returns the links to follow.
func (p *Pacer) finish(ctx context.Context, task Task, links []Task, memo []byte) ([]Task, error) {
	p.queued.Add(-1)
	depth := p.keepMemo(task, memo)
	if depth >= task.Depth {
		return links, nil
	}
	nearer, err := p.expand(ctx, memo, depth) // A shorter path arrived meanwhile.
	if err != nil {
		return nil, err
	}
	return append(nearer, links...), nil
}

// requeued returns task as it comes back after r.
func requeued(task Task, r frontier.Result) Task {
	if len(r.Data) > 0 {
		task.Data = r.Data
	}
	if r.Host != "" {
		task.Host = r.Host
		task.Urgent = false
	}
	return task
}

// keepMemo keeps the memo of a finished task, and returns the task's depth as it is now.
func (p *Pacer) keepMemo(task Task, memo []byte) (depth int) {
	if memo == nil {
		return task.Depth
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	depth = task.Depth
	if shortened, ok := p.pages[task.Key]; ok {
		depth = shortened.depth
	}
	p.pages[task.Key] = page{depth, memo}
	return depth
}

// shorten returns the links that a shorter path to a page brings within reach. If the
// page is not finished yet, there are none, and finish finds them when it is.
func (p *Pacer) shorten(ctx context.Context, task Task) ([]Task, error) {
	p.mu.Lock()
	known, ok := p.pages[task.Key]
	if !ok || task.Depth < known.depth {
		p.pages[task.Key] = page{task.Depth, known.memo}
	}
	p.mu.Unlock()
	return p.expand(ctx, known.memo, task.Depth)
}

// expand returns the links of a memo, from a page at depth. It makes no request.
func (p *Pacer) expand(ctx context.Context, memo []byte, depth int) ([]Task, error) {
	if memo == nil {
		return nil, nil
	}
	r, err := p.step(ctx, frontier.Lease{Task: Task{Depth: depth}, Memo: memo}, noHostToFree)
	return r.Children, err
}

// Watch returns a step that does what step does, and shows p what it learns of each host.
// p can then carry on after a crawl of any strategy, with the same robots.txt and pauses.
func (p *Pacer) Watch(step Step) Step {
	return func(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
		freed := false
		result, err := step(ctx, lease, func(r frontier.Result) {
			freed = true
			p.hosts.learn(lease.Host, r)
			freeHost(r)
		})
		if !freed {
			p.hosts.learn(lease.Host, result)
		}
		return result, err
	}
}

func noHostToFree(frontier.Result) {}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	return wait(ctx, time.After(d), nil)
}

// wait returns when the timer fires or the signal comes. Either may be nil.
func wait(ctx context.Context, timer <-chan time.Time, signal <-chan struct{}) error {
	select {
	case <-timer:
	case <-signal:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// signal wakes the goroutine that waits on c, now or when it next does.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default: // A wake-up is waiting already.
	}
}
