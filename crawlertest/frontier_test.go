package crawlertest_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

// A faultyFrontier is a sound one whose arguments and answers are tampered with.
type faultyFrontier struct {
	frontier.Frontier
	task    func(*frontier.Task)
	lease   func(*frontier.Lease)
	batch   func(*frontier.Batch)
	result  func(*frontier.Result)
	ttl     time.Duration // replaces that of Lease
	noRenew bool
	deaf    bool // to the context
}

func tamperWithEach[T any](values []T, change func(*T)) []T {
	values = slices.Clone(values)
	for i := 0; change != nil && i < len(values); i++ {
		change(&values[i])
	}
	return values
}

func (f faultyFrontier) Push(ctx context.Context, tasks []frontier.Task) error {
	if f.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	return f.Frontier.Push(ctx, tamperWithEach(tasks, f.task))
}

func (f faultyFrontier) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	if f.ttl != 0 {
		ttl = f.ttl
	}
	b, err := f.Frontier.Lease(ctx, n, ttl)
	b.Leases = tamperWithEach(b.Leases, f.lease)
	if f.batch != nil {
		f.batch(&b)
	}
	return b, err
}

func (f faultyFrontier) Renew(ctx context.Context, ids []frontier.ID, ttl time.Duration) error {
	if f.noRenew {
		return nil
	}
	return f.Frontier.Renew(ctx, ids, ttl)
}

func (f faultyFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	return f.Frontier.Settle(ctx, tamperWithEach(results, f.result))
}

// faultyFrontiers holds, by the name of a rule, a frontier that breaks it.
var faultyFrontiers = map[string]faultyFrontier{
	"StartsEmpty":                      {batch: func(b *frontier.Batch) { b.Unfinished++ }},
	"TaskComesBackAsPushed":            {task: func(t *frontier.Task) { t.Key = t.Key[:min(len(t.Key), 1000)] }},
	"KnownKeyIsNotAddedAgain":          {result: func(r *frontier.Result) { r.Retry = true }},
	"KnownKeyKeepsHostAndData":         {lease: func(l *frontier.Lease) { l.Data = nil }},
	"DepthOnlyFalls":                   {task: func(t *frontier.Task) { t.Depth = 5 }},
	"SettingsAreNoWork":                {task: func(t *frontier.Task) { t.Key += "/" }},
	"OtherSettingsAreRefused":          {task: func(t *frontier.Task) { t.Data = nil }},
	"UnfinishedCountsWaitingAndLeased": {batch: func(b *frontier.Batch) { b.Unfinished -= int64(len(b.Leases)) }},
	"SettlePushesChildren":             {result: func(r *frontier.Result) { r.Children = nil }},
	"LargeCallsAreWhole":               {result: func(r *frontier.Result) { r.Children = r.Children[:min(len(r.Children), 8000)] }},
	"DoneContextIsAnError":             {deaf: true},
	"ShorterPathReopensMemo":           {result: func(r *frontier.Result) { r.Memo = nil }},
	"NoMemoNoReopening":                {result: func(r *frontier.Result) { r.Memo = []byte("memo") }},
	"MemoIsKeptUnlessReplaced":         {result: func(r *frontier.Result) { r.Memo = []byte("memo") }},
	"HostStartsWithOneSlot":            {task: func(t *frontier.Task) { t.Host = "" }},
	"HostLimitIsKeptUnlessReplaced":    {result: func(r *frontier.Result) { r.HostLimit = max(r.HostLimit, 1) }},
	"HostDataIsKeptUnlessReplaced":     {result: func(r *frontier.Result) { r.HostData = r.HostData[:min(len(r.HostData), 1<<16)] }},
	"HostDelayPausesOnlyItsHost":       {result: func(r *frontier.Result) { r.HostDelay += time.Second }}, // overflows
	"HostDelayEnds":                    {result: func(r *frontier.Result) { r.HostDelay *= 1e6 }},
	"HostDelayNeverShortensAPause":     {result: func(r *frontier.Result) { r.HostDelay = 0 }},
	"EmptyHostIsUnpaced":               {task: func(t *frontier.Task) { t.Host += "." }},
	"ReadyHostsTakeTurns":              {task: func(t *frontier.Task) { t.Host = "" }},
	"HostKeepsOrderOfArrival":          {result: func(r *frontier.Result) { slices.Reverse(r.Children) }},
	"DueRetryGoesFirst":                {result: func(r *frontier.Result) { r.Host = "h" }},
	"RetryWaitsAlone":                  {result: func(r *frontier.Result) { r.HostDelay = r.After }},
	"RetryKeepsDataUnlessReplaced":     {result: func(r *frontier.Result) { r.Data = nil }},
	"RetryMovesToBackOfOtherHost":      {result: func(r *frontier.Result) { r.Host = "" }},
	"WaitIsPositiveWhileWorkIsOut":     {batch: func(b *frontier.Batch) { b.Wait = 0 }},
	"ExpiredLeaseIsReclaimed":          {ttl: time.Hour},
	"RenewKeepsALease":                 {noRenew: true},
	"RenewCountsFromNow":               {noRenew: true},
	"ConcurrentCallersShareTheWork":    {result: func(r *frontier.Result) { r.Children = r.Children[:1] }},
}

// A failing suite fails the test that runs it, so a child process runs it.
func TestFrontierSuiteCatchesFaults(t *testing.T) {
	const variable = "CRAWLERTEST_FRONTIER_FAULT"
	if rule := os.Getenv(variable); rule != "" {
		crawlertest.TestFrontier(t, func(*testing.T) frontier.Frontier {
			f := faultyFrontiers[rule]
			f.Frontier = frontier.NewMemory()
			return f
		})
		return
	}
	suite := t.Name()
	for rule := range faultyFrontiers {
		t.Run(rule, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+suite+"$/^"+rule+"$")
			child.Env = append(os.Environ(), variable+"="+rule)
			out, err := child.CombinedOutput()
			require.Error(t, err, "%s", out)
			assert.Contains(t, string(out), "--- FAIL: "+suite+"/"+rule)
			assert.NotContains(t, string(out), "panic:")
		})
	}
}
