// Package frontier defines where the Channel strategy keeps a crawl's state,
// and provides the default, [Memory]. Its subpackages keep that state on disk
// and in Redis.
//
// A frontier is the seen set, the queue and the host clocks together, because
// they must change in one transaction. It schedules hosts and holds no policy:
// whatever the crawler knows about a task or a host crosses as opaque bytes.
package frontier

import (
	"context"
	"fmt"
	"math"
	"time"
)

// A Frontier hands out each task until it is finished, and never after.
//
// A task is waiting, leased or finished. A host is ready when its clock has
// passed and it has fewer leases out than its limit, which is 1 until a
// [Result] sets another. Ready hosts take turns. Within a host, tasks that
// came back (a due retry, an expired lease) go first, in any order, then the
// others in the order they arrived. The host "" has no limit, clock or data.
//
// The methods are safe for concurrent use, and return the context's error
// once it is done. Each call takes effect whole or not at all; after an error
// the caller cannot tell which, and may repeat the call. Neither side changes
// a byte slice that has crossed the interface, and an empty slice means the
// same as nil. Only durations cross: the back end's clock decides.
//
// Whoever opens a Frontier closes it, if it has a Close. crawlertest.TestFrontier checks these
// rules.
type Frontier interface {
	// Push adds the tasks whose keys are new. For a known key it only lowers
	// the depth, if the new one is smaller; Host and Data stay as they were.
	// One task may have the [SettingsKey], and is then no work.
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

// MaxDepth is the greatest depth that a Task may have.
const MaxDepth = math.MaxInt32

// SettingsKey is the Key of a task that is no work: its Data describes, as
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
	Key   string // its identity: any bytes, at most 16 KiB
	Host  string // what it is paced with: any bytes, at most 16 KiB
	Depth int    // from 0 to MaxDepth
	Data  []byte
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
	// HostLimit of 1 means that no other lease of the host is out. Both are
	// zero for the host "".
	HostLimit int
	HostData  []byte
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
}

// A Result is what became of a Lease.
type Result struct {
	ID       ID
	Children []Task
	Memo     []byte // kept with the finished task; empty keeps the memo it had; ignored with Retry

	// Retry requeues the task, to be leased no sooner than After from now. If
	// Host is set, the task goes to the back of that host's queue instead, and
	// After is ignored. For a lease with a Memo, After, Host and Data are ignored.
	Retry bool
	After time.Duration
	Host  string
	Data  []byte // replaces the requeued task's, unless empty

	// These concern the host that the lease held, and are ignored if it held none.
	HostDelay time.Duration // no new lease for this long; never shortens a pause
	HostLimit int           // replaces the limit, unless 0
	HostData  []byte        // replaces the data, unless empty
}
