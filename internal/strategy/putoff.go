package strategy

import (
	"context"
	"slices"
	"sort"
	"time"
)

// A serialVisitor is a Pacer for one goroutine. A recursion has no queue to whose back a
// task could go. So such a task is put off, and is taken up when the recursion has returned.
type serialVisitor struct {
	pacer *Pacer
	later []putOff        // The earliest comes first.
	down  map[string]bool // Hosts whose tasks are put off at once, until any is taken up again.
}

type putOff struct {
	task Task
	due  time.Time
}

func newSerialVisitor(p *Pacer) *serialVisitor {
	return &serialVisitor{pacer: p, down: map[string]bool{}}
}

// visit returns the links to follow from a task. If the task is put off, the rest of
// them come later, through eachStart.
func (v *serialVisitor) visit(ctx context.Context, task Task, c claim) ([]Task, error) {
	if c == shorterPath {
		return v.pacer.shorten(ctx, task)
	}
	v.pacer.queued.Add(1)
	return v.finishOrPutOff(ctx, task)
}

func (v *serialVisitor) finishOrPutOff(ctx context.Context, task Task) ([]Task, error) {
	if v.down[task.Host] {
		v.putOff(task, 0)
		return nil, nil
	}
	for {
		r, err := v.pacer.hosts.run(ctx, task, v.pacer.step)
		if err != nil {
			return nil, err
		}
		if !r.Retry {
			return v.pacer.finish(ctx, task, r.Children, r.Memo)
		}
		staysAtHost := r.Host != "" && r.Host == task.Host
		task = requeued(task, r)

		switch {
		case len(r.Children) > 0: // These links, such as a login, must go first.
			v.putOff(task, 0)
			return r.Children, nil
		case staysAtHost: // It goes to the back.
			v.down[task.Host] = r.HostDelay > 0
			v.putOff(task, 0)
			return nil, nil
		case r.After > 0 && len(v.later) > 0: // It may be waiting for one of those very tasks.
			v.putOff(task, r.After)
			return nil, nil
		}
		if err := sleep(ctx, r.After); err != nil {
			return nil, err
		}
	}
}

func (v *serialVisitor) putOff(task Task, after time.Duration) {
	due := time.Now().Add(after)
	place := sort.Search(len(v.later), func(i int) bool { return v.later[i].due.After(due) })
	v.later = slices.Insert(v.later, place, putOff{task, due})
}

// eachStart calls crawl with all that a recursion starts from: the seeds, and the links
// of each task that was put off. It returns when there are no more, or crawl fails.
func (v *serialVisitor) eachStart(ctx context.Context, seeds *Seeds, crawl func([]Task) error) error {
	for batch := range seeds.given {
		if err := crawl(batch); err != nil {
			return err
		}
	}
	for {
		late, expectMore := seeds.Take()
		if err := crawl(late); err != nil {
			return err
		}

		var err error
		switch {
		case len(v.later) == 0 && !expectMore:
			return nil
		case len(v.later) == 0:
			err = wait(ctx, nil, seeds.news)
		case time.Until(v.later[0].due) > 0:
			err = wait(ctx, time.After(time.Until(v.later[0].due)), seeds.news)
		default:
			err = v.takeUp(ctx, crawl)
		}
		if err != nil {
			return err
		}
	}
}

// takeUp goes on with the first of the tasks that were put off.
func (v *serialVisitor) takeUp(ctx context.Context, crawl func([]Task) error) error {
	task := v.later[0].task
	v.later = v.later[1:]
	clear(v.down)
	links, err := v.finishOrPutOff(ctx, task)
	if err != nil {
		return err
	}
	return crawl(links)
}
