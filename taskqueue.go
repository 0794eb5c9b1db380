package crawler

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/internal/fanout"
)

// A TaskQueue runs tasks in the order pushed, a bounded number at once. Tasks
// may push tasks, which would deadlock under errgroup's SetLimit. It runs once.
// Make one with [NewTaskQueue]. Its methods are safe for concurrent use.
//
// It is for work of your own, and has a Crawler's events. A crawl does not need one.
type TaskQueue struct {
	concurrency int
	events      fanout.Hub[Event]

	mu      sync.Mutex // It guards the fields below.
	changed sync.Cond  // It wakes idle workers for a new task, and for the end.
	waiting []func(context.Context) error
	running int
	started bool
	ended   bool
	failed  int // The count of tasks that returned an error.
}

// NewTaskQueue returns a queue that runs at most concurrency tasks at once.
func NewTaskQueue(concurrency int) *TaskQueue {
	return &TaskQueue{concurrency: concurrency}
}

// Push adds a task. It never blocks, and may be called before Run or from a
// task. A task pushed once the queue has finished or been cancelled is not run.
func (q *TaskQueue) Push(task func(context.Context) error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ended {
		q.waiting = append(q.waiting, task)
		q.changed.Signal()
	}
}

// Subscribe is like [Crawler.Subscribe]. The events are an [*Error] for each
// task that fails and then an [*Empty], whose Stats count only Failed.
func (q *TaskQueue) Subscribe() (events <-chan Event, stop func()) { return On[Event](q) }

func (q *TaskQueue) emitter() *fanout.Hub[Event] { return &q.events }

// Run runs the tasks until none is waiting or running, and then returns nil even
// if some failed. If ctx ends first, it starts no more, waits for those that are
// running, and returns the context's error.
func (q *TaskQueue) Run(ctx context.Context) error {
	q.mu.Lock()
	again := q.started
	q.started = true
	q.changed.L = &q.mu
	q.mu.Unlock()
	if again {
		return ErrStarted
	}
	defer q.events.Close()
	if q.concurrency < 1 || q.concurrency > maxConcurrency {
		return fmt.Errorf("NewTaskQueue: concurrency %d is not from 1 to %d", q.concurrency, maxConcurrency)
	}

	var workers errgroup.Group
	var work func() error
	work = func() error {
		for {
			task, ok := q.next(ctx)
			if !ok {
				return ctx.Err()
			}
			q.runTask(ctx, task, func() { workers.Go(work) })
		}
	}
	for range q.concurrency {
		workers.Go(work)
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return q.events.Send(ctx, &Empty{Stats: Stats{Failed: q.failed}})
}

// next waits for a task. An idle worker need not watch ctx: it waits only while
// some task is running, and that task's worker ends the queue for all.
func (q *TaskQueue) next(ctx context.Context) (task func(context.Context) error, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && q.running > 0 && !q.ended {
		q.changed.Wait()
	}
	if len(q.waiting) == 0 || ctx.Err() != nil {
		q.ended = true
		q.waiting = nil
		q.changed.Broadcast()
		return nil, false
	}
	task = q.waiting[0]
	q.waiting[0] = nil
	q.waiting = q.waiting[1:]
	q.running++
	return task, true
}

// runTask calls replaceWorker if the task ends its goroutine, as t.Fatal does.
func (q *TaskQueue) runTask(ctx context.Context, task func(context.Context) error, replaceWorker func()) {
	err := errGoexit // It stays so if the task does not return.
	returned := false
	defer func() {
		q.mu.Lock()
		q.running--
		if err != nil {
			q.failed++
		}
		q.mu.Unlock()
		if !returned {
			replaceWorker()
		}
	}()
	err = task(ctx)
	returned = true
	if err != nil && ctx.Err() == nil {
		_ = q.events.Send(ctx, &Error{Attempts: 1, Err: err}) // It fails only when ctx ends, which Run reports.
	}
}
