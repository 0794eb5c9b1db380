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
)

const (
	// Source is the name under which the student's file is compiled.
	Source = "crawllab_student.go"
	// JobVariable names the environment variable that gives a child its work.
	JobVariable = "CRAWLLAB_JOB"
	// CutShort is what a free run prints if it gives up waiting for Crawl.
	CutShort = "crawllab: cut short"
)

// A Job tells a child to explore one site, or to replay one schedule.
type Job struct {
	Schedule Schedule
	Replay   bool
	Seed     uint64
	Known    []string // Known lists the kinds of fault that need no second example.
	Output   string   // Output is the file to which the child writes Messages.
}

// A Message is one line of a child's output. A child writes as it goes, so that
// little is lost if the student's code kills it.
type Message struct {
	Begin   string   `json:",omitempty"` // Begin is a schedule that is about to run.
	Counts  bool     `json:",omitempty"` // Counts says that Begin is part of the search, and no repeat.
	Finding *Finding `json:",omitempty"`
	Plain   *Finding `json:",omitempty"` // Plain is the first run, for the picture of a pass.
	Note    string   `json:",omitempty"`
	Overlap bool     `json:",omitempty"` // Overlap says that two fetches ran at once.
	Hung    bool     `json:",omitempty"`
	Done    bool     `json:",omitempty"`
}

// A Finding is a fault and the run that shows it.
type Finding struct {
	Kind     string
	Text     string
	Lines    []int // Lines are the lines of the student's file that Text names.
	Schedule string
	Steps    []Step
	Cut      bool // Cut says that the run went on after the last of Steps.
}

// A Step is one thing that one goroutine did, and the state after it.
type Step struct {
	G       int // G is the goroutine's number. Crawl is called on number 1.
	Line    int
	Text    string
	Waits   bool
	States  []State
	Fetches []Fetches // Fetches has an entry for each page of the site.
}

// A State says where a goroutine is.
type State struct {
	G     int
	Line  int
	Phase string // Phase is "ready", "fetching", "waiting" or "done".
	Text  string
}

// Fetches counts the calls of Fetch for one page.
type Fetches struct{ Started, Ended int }
