// Package frontier defines where the Channel strategy keeps a crawl's state,
// and provides the default, [Memory]. Its subpackages keep that state on disk
// and in Redis.
//
// Most programs never name this package. To resume or share a crawl, open a frontier of
// one of the subpackages and pass it to crawler.WithFrontier. The rest of this page is
// for those who write a back end of their own.
//
// A frontier holds the keys that were seen, the queue of tasks and each host's
// pause. They are kept together because they must change in one transaction.
// A frontier decides only which task goes next. Whatever the crawler knows about
// a task or a host is given to it as bytes, which it stores and does not read.
//
// Some fields are hints: [Task.Urgent], [Lease.Lost], [Result.Park] with
// [Batch.Parked], and [Result.HostDataDisposable]. A back end may ignore them,
// and it need not be a [Reviver], a [Releaser] or a [Committer].
package frontier

import (
	"context"
	"fmt"
	"math"
	"time"
)

// A Frontier hands out each task until it is finished, and never after.
//
// A task is waiting, leased, parked or finished. A host has as many slots as its
// limit, which is 1 until a [Result] sets another, and each lease takes a slot.
// A host is ready when it is not paused and has a free slot. Ready hosts take
// turns. Within a host, tasks that came back (a due retry, an expired lease) go
// first, in any order. Urgent tasks go next and then all others, both in the
// order in which they arrived. The host "" has no limit, pause or data.
//
// The methods are safe for concurrent use, and return the context's error
// once it is done. Each call takes effect whole or not at all; after an error
// the caller cannot tell which, and may repeat the call. Neither side changes
// a byte slice after it was passed or returned, and an empty slice means the
// same as nil. Times are given as durations, so only the back end's clock counts.
//
// Whoever opens a Frontier closes it, if it has a Close. crawlertest.TestFrontier checks these
// rules, and crawlertest.TestFrontierExtras checks the optional ones,
// except those of a [Committer].
type Frontier interface {
	// Push adds the tasks whose keys are new. For a known key it only lowers
	// the depth, if the new one is smaller; Host and Data stay as they were.
	// One task may have the [SettingsKey], and is then never leased.
	//
	// A finished task that has a memo is leased again, with the memo, whenever
	// its depth is below the one at which it was last leased. That includes a
	// depth lowered while the lease was out.
	Push(ctx context.Context, tasks []Task) error

	// Lease hands out up to n tasks of ready hosts, and never waits for one.
	// A lease that is neither renewed nor settled within ttl may be reclaimed
	// by any later call of Lease: its ID goes stale, its host slot is freed
	// and its task waits again. Until then it can still be renewed or settled.
	// n may be 0. The cost does not grow with the backlog.
	Lease(ctx context.Context, n int, ttl time.Duration) (Batch, error)

	// Renew makes the leases last for ttl from now. It ignores stale IDs.
	Renew(ctx context.Context, ids []ID, ttl time.Duration) error

	// Settle ends leases. For each result in turn it pushes the children,
	// finishes or requeues the task, frees the host slot and updates the host. It
	// ignores the whole of a result whose ID is stale, as an ID is once settled.
	Settle(ctx context.Context, results []Result) error
}

// A Reviver is a [Frontier] that keeps parked tasks. See [Result.Park].
type Reviver interface {
	// Revive puts every parked task at the back of its host's queue, in the
	// order in which they were parked. It works in small steps, so other calls
	// go on meanwhile. After an error some tasks may still be parked, and the
	// caller may repeat the call.
	Revive(ctx context.Context) error
}

// A Committer is a [Frontier] that may forget its latest leases in a crash. The crawler
// commits a lease before it sends a request that must not be repeated, such as a POST.
// A wrapper must pass Commit on, or a crash may repeat such a request.
type Committer interface {
	// Commit returns once the lease would outlast a crash. If its task is then
	// leased again because of a crash, [Lease.Lost] counts that. A stale ID is ignored.
	Commit(ctx context.Context, id ID) error
}

// A Releaser is a [Frontier] that can free a host's slot before the lease ends.
// The host can then be asked for its next page while a slow handler still runs.
//
// The crawler does not call Release on a struct that embeds another back end, such
// as a [*Memory], because an inherited Release would bypass the struct's own Settle.
// A wrapper that wants the calls keeps its back end in a named field.
type Releaser interface {
	// Release frees the host slot of each lease, and applies the result's
	// HostDelay, HostLimit, HostData and HostDataDisposable now. It ignores the
	// other fields. The lease goes on: it can be renewed, expire or be settled.
	// Its later Settle frees no slot and ignores those four fields.
	// Releasing a lease twice, or a stale ID, does nothing.
	Release(ctx context.Context, results []Result) error
}

// MaxDepth is the greatest depth that a Task may have.
const MaxDepth = math.MaxInt32

// SettingsKey is the Key of a task that is never leased. Its Data describes, as
// text, the settings that the stored state depends on. Push records the first
// such Data. Given a different one later, it returns a [*SettingsError] and
// pushes nothing. The key never appears among a Result's children.
const SettingsKey = ""

// A SettingsError reports a crawl resumed or joined with other settings than
// it began with.
type SettingsError struct{ Stored, Given string }

func (e *SettingsError) Error() string {
	return fmt.Sprintf("the crawl was begun with %s and cannot go on with %s", e.Stored, e.Given)
}

// A Task is one unit of work, usually a URL.
type Task struct {
	Key   string // Key identifies the task. It is any bytes, at most 16 KiB.
	Host  string // Tasks with the same Host share its limit and pause. It has the same bounds as Key.
	Depth int    // Depth is from 0 to MaxDepth.
	Data  []byte

	// Urgent puts a new key before its host's other waiting tasks, and behind
	// earlier urgent ones. It does not move a known key. It need not be set in a Lease.
	Urgent bool
}

// An ID names one lease. A frontier never uses an ID twice.
type ID uint64

// A Lease is a task handed out, at the lowest depth known for it.
type Lease struct {
	Task
	ID ID

	// Memo is set when a shorter path has reached a finished task, which is to
	// be expanded again. Such a lease needs no request and takes no host slot:
	// of its other fields only Key, Depth and ID are set.
	Memo []byte

	// HostLimit and HostData are the host's at the time of the lease, so a
	// HostLimit of 1 means that no other lease holds a slot of the host. Both are
	// zero for the host "".
	HostLimit int
	HostData  []byte

	// Lost counts the earlier leases of this task that were never settled,
	// because they expired or their process died. It is kept across a Retry,
	// and Park resets it. It lets a caller give up a page that keeps killing
	// the process.
	Lost int
}

// A Batch is the answer to a call of Lease.
type Batch struct {
	Leases []Lease

	// Wait is how soon Lease is worth calling again if the caller pushes and
	// settles nothing meanwhile. It is positive whenever Leases is shorter
	// than was asked for and Unfinished is not zero. Otherwise it means nothing.
	Wait time.Duration

	// Unfinished counts the tasks that are waiting or leased, by any process,
	// those in Leases included. The crawl is over when it is zero.
	Unfinished int64

	// Parked counts the parked tasks. They are not in Unfinished.
	Parked int64
}

// A Result is what became of a Lease.
type Result struct {
	ID       ID
	Children []Task
	Memo     []byte // Memo is kept with the finished task. An empty one keeps the old memo. Retry and Park ignore it.

	// Retry requeues the task, to be leased no sooner than After from now. If
	// Host is set, the task goes to the back of that host's queue instead, and
	// After is ignored. For a lease with a Memo, After, Host and Data are ignored.
	Retry bool
	After time.Duration
	Host  string
	Data  []byte // Data replaces that of the requeued or parked task, unless it is empty.

	// Park ends the task for now, and keeps it on the host that it was on until
	// [Reviver.Revive] is called. Its key stays seen, and its depth can still be
	// lowered. Children and the host fields apply as usual. Park is ignored with
	// Retry, and for a lease with a Memo. A back end that ignores Park finishes the task.
	Park bool

	// These concern the host that the lease held, and are ignored if it held none.
	HostDelay time.Duration // The host gets no new lease for this long. A longer pause stays.
	HostLimit int           // HostLimit replaces the limit, unless it is 0.
	HostData  []byte        // HostData replaces the data, unless it is empty.

	// HostDataDisposable, given with HostData, allows the back end to forget that
	// data once the host has no task that is waiting, delayed or leased. The
	// host's limit then goes back to 1, but its pause is never forgotten.
	HostDataDisposable bool
}
