package trial

import (
	"fmt"
	"strconv"
	"strings"
)

// A Schedule says how one run differs from the plain one, in which a goroutine
// runs until it has to wait, and a fetch returns when nothing else can happen.
type Schedule struct {
	Site  string
	Crawl int    // Which of a program's several crawls is graded, counted from one, or zero.
	Turns []Turn // In the order of their At.
	Slow  int    // The number of a slow page, counted from one, or zero.
	Seed  int    // If it is above zero, every choice is made at random.
	Stop  int    // The choice at which a student takes over, counted from one, or zero.
	Free  bool   // Whether the order is left to Go, under the race detector.
}

// A Turn takes another option than the first at the run's choice number At.
type Turn struct{ At, Option int }

// Plain returns the plain schedule of the same site and crawl.
func (s Schedule) Plain() Schedule { return Schedule{Site: s.Site, Crawl: s.Crawl} }

// CrawlIndex returns which crawl is graded, counted from zero.
func (s Schedule) CrawlIndex() int { return max(s.Crawl-1, 0) }

// String returns a word that needs no quotes in a shell, such as "diamond+3.1+slow2".
func (s Schedule) String() string {
	parts := []string{s.Site}
	add := func(name string, n int) {
		if n > 0 {
			parts = append(parts, name+strconv.Itoa(n))
		}
	}
	add("crawl", s.Crawl)
	for _, turn := range s.Turns {
		parts = append(parts, fmt.Sprintf("%d.%d", turn.At, turn.Option))
	}
	add("slow", s.Slow)
	add("seed", s.Seed)
	add("stop", s.Stop)
	if s.Free {
		parts = append(parts, "free")
	}
	return strings.Join(parts, "+")
}

// ParseSchedule reads what String wrote, and reports whether it could.
func ParseSchedule(text string) (Schedule, bool) {
	parts := strings.Split(text, "+")
	s := Schedule{Site: parts[0]}
	for _, part := range parts[1:] {
		if !s.read(part) {
			return Schedule{}, false
		}
	}
	site, found := Find(s.Site)
	return s, found && s.Slow <= len(site.Pages)
}

// read adds one part of a written schedule to s, and reports whether it is valid.
func (s *Schedule) read(part string) bool {
	if part == "free" {
		s.Free = true
		return true
	}
	for name, field := range map[string]*int{"crawl": &s.Crawl, "slow": &s.Slow, "seed": &s.Seed, "stop": &s.Stop} {
		if digits, ok := strings.CutPrefix(part, name); ok {
			*field = number(digits)
			return *field >= 0
		}
	}
	at, option, _ := strings.Cut(part, ".")
	turn := Turn{At: number(at), Option: number(option)}
	inOrder := len(s.Turns) == 0 || turn.At > s.Turns[len(s.Turns)-1].At
	s.Turns = append(s.Turns, turn)
	return inOrder && turn.At >= 0 && turn.Option >= 0
}

// number returns the value of digits, or a negative number if they are none.
func number(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return -1
	}
	return n
}
