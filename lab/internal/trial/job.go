package trial

import "strings"

const (
	// Source is the name under which the student's file is compiled.
	Source = "crawllab_student.go"
	// JobVariable names the environment variable that gives a child its work.
	JobVariable = "CRAWLLAB_JOB"
	// CutShort is what a free run prints if it gives up waiting for the crawl.
	CutShort = "crawllab: cut short"
)

// A Program is a student's file, as the code that is generated for it shows it.
type Program interface {
	// Reset gives the global variables their first values and runs the init functions.
	Reset()
	// Run calls the student's main or Crawl.
	Run()
}

// A Subject is what the source tells about the crawl that is graded.
type Subject struct {
	Entry      string // The name of the function that Run calls.
	Whole      bool   // Whether Entry is a whole program, such as main, and not Crawl.
	FirstLine  int    // The first line of Entry.
	LastLine   int    // The last line of Entry.
	Several    bool   // Whether the program starts other crawls too.
	HasDepth   bool
	UsesTimers bool
	ReadsInput bool // Whether Entry reads from the keyboard.
}

// A Mode says what a child does with the schedule of its Job.
type Mode int

// The modes.
const (
	Search Mode = iota // Try many schedules of its site.
	Replay             // Run it, and report every fault.
	Play               // Run it up to its Stop, and report the Position.
)

// A Job is the work of one child process.
type Job struct {
	Mode     Mode
	Subject  Subject
	Schedule Schedule
	Seed     uint64
	Known    []string // The kinds of fault that need no second example.
	Output   string   // The file to which the child writes Messages.
}

// A Message is one line of a child's output. A child writes as it goes, so that
// little is lost if the student's code kills it.
type Message struct {
	Begin    string    `json:",omitempty"` // A schedule that is about to run.
	Counts   bool      `json:",omitempty"` // Whether Begin is part of the search, and no repeat.
	Finding  *Finding  `json:",omitempty"`
	Plain    *Finding  `json:",omitempty"` // The first run, for the picture of a pass.
	Position *Position `json:",omitempty"`
	Note     string    `json:",omitempty"`
	Overlap  bool      `json:",omitempty"` // Whether two fetches ran at once.
	Hung     bool      `json:",omitempty"`
	Done     bool      `json:",omitempty"`
}

// Integer is any type that a student may give to a depth.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// IsDepthName reports whether a student's name for a number says that it is a depth.
func IsDepthName(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "depth") || name == "level" || name == "maxlevel"
}
