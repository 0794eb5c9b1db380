package crawler_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
)

func TestTaskQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, cause := crawler.NewTaskQueue(3), errors.New("boom")
		events, _ := q.Subscribe()
		var ran atomic.Int32
		var push func(depth int)
		push = func(depth int) {
			q.Push(func(context.Context) error {
				ran.Add(1)
				time.Sleep(time.Second)
				if depth == 2 {
					return cause
				}
				push(depth + 1)
				push(depth + 1)
				push(depth + 1)
				return nil
			})
		}
		push(0)
		start := time.Now()
		go func() { assert.NoError(t, q.Run(t.Context())) }()

		got := drain(events)
		assert.Equal(t, 5*time.Second, time.Since(start), "1, 3 and 9 tasks, three at a time")
		assert.EqualValues(t, 13, ran.Load())
		failures := slices.Repeat([]crawler.Event{&crawler.Error{Attempts: 1, Err: cause}}, 9)
		assert.Equal(t, append(failures, &crawler.Empty{Stats: crawler.Stats{Failed: 9}}), got)
		assert.ErrorIs(t, q.Run(t.Context()), crawler.ErrStarted)
	})
}

func TestTaskQueueEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.NoError(t, crawler.NewTaskQueue(1).Run(t.Context()), "nothing to do")
		assert.ErrorContains(t, crawler.NewTaskQueue(0).Run(t.Context()), "concurrency")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		q := crawler.NewTaskQueue(2)
		empty := crawler.Once[*crawler.Empty](q)
		var finished atomic.Int32
		for range 5 {
			q.Push(func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(time.Second)
				finished.Add(1)
				return ctx.Err()
			})
		}
		assert.ErrorIs(t, q.Run(ctx), context.DeadlineExceeded)
		assert.EqualValues(t, 2, finished.Load(), "it waits for those that run, and starts no more")
		assert.Empty(t, drain(empty))
	})
}
