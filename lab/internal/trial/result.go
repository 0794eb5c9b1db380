package trial

// The kinds of fault.
const (
	Duplicate = "duplicate"
	Missed    = "missed"
	Early     = "early"
	Deadlock  = "deadlock"
	Leak      = "leak"
	Serial    = "serial"
	Race      = "race"
	Panic     = "panic"
	Timeout   = "timeout"
	Deep      = "deep"
)

// A Cause is the mistake behind a fault, in the words that a tally shows.
type Cause string

// The causes that the grader can tell apart.
const (
	NoSet         Cause = "no seen set"
	OwnSet        Cause = "a seen set for each call"
	FirstUnmarked Cause = "first page never marked"
	LateMark      Cause = "marked after Fetch"
	TwoSteps      Cause = "tested and marked in two steps"
	Refetch       Cause = "fetched though marked"

	NoWait     Cause = "unfinished work not counted"
	Timer      Cause = "waiting by the clock"
	LateAdd    Cause = "Add after Wait"
	NoAdd      Cause = "Done without Add"
	EarlyClose Cause = "channel closed too soon"

	KeptLock     Cause = "lock never given back"
	SilentWorker Cause = "no report for a failed page"
	NoReceiver   Cause = "send with no receiver"
	NoSender     Cause = "receive with no sender"
	NoDone       Cause = "Add without Done"

	HeldLock   Cause = "lock held across Fetch"
	OneAtATime Cause = "one fetch at a time"
	CopiedLock Cause = "copied lock"
	Unguarded  Cause = "shared memory with no lock"

	LongPath   Cause = "long path first"
	TooShallow Cause = "stops short of the depth"
	TooDeep    Cause = "goes past the depth"
)

// A Finding is a fault and the run that shows it.
type Finding struct {
	Kind  string
	Text  string // What went wrong.
	Cause Cause  // Empty if the run does not show it.
	Why   string // How the run shows the cause.
	Lines []int  // The lines of the student's file to look at.

	Schedule string
	Trace
	At int // The index in Steps of the step at which the fault shows.
}

// A Trace is the steps of a run, or a stretch of them if the run is long.
type Trace struct {
	Steps   []Step
	Skipped int  // The number of steps before the first of Steps.
	Cut     bool // Whether the run went on after the last of Steps.
}

// A Step is one thing that one goroutine did, and the state after it.
type Step struct {
	G      int // The goroutine's number. The program starts on number 1.
	Line   int
	Text   string
	Waits  bool
	States []State
	Pages  []PageState // One for each page of the site.
}

// A State says where a goroutine is.
type State struct {
	G     int
	Line  int
	Phase string // "ready", "fetching", "waiting" or "done".
	Text  string `json:",omitempty"`
	Task  string `json:",omitempty"` // The page that it works on, with its depth if that is known.
}

// A PageState says how far the crawler has come with one page.
type PageState struct {
	Claimed bool `json:",omitempty"` // Whether the crawler has put it in a map.
	Started int  // Calls of Fetch that have begun.
	Ended   int  // Calls of Fetch that have returned.
}

// A Position is a run that a student steers, as far as it has come.
type Position struct {
	Finding        // Its Kind is empty unless the crawler has broken.
	Moves   []Move // Empty when the run is over.
}

// A Move is one way to go on from a Position.
type Move struct {
	G        int // The goroutine that moves, or zero for the clock.
	Text     string
	Schedule string // The schedule that leads to the next Position.
}
