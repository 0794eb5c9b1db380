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
	Turns []Turn // Turns are in the order of their At.
	Slow  int    // Slow is the number of a slow page, counted from one, or zero.
	Seed  int    // A Seed above zero makes every choice at random.
	Free  bool   // Free leaves the order to Go, under the race detector.
}

// A Turn takes another option than the first at the run's choice number At.
type Turn struct{ At, Option int }

// String returns a word that needs no quotes in a shell, such as "diamond+3.1+slow2".
func (s Schedule) String() string {
	parts := []string{s.Site}
	for _, turn := range s.Turns {
		parts = append(parts, fmt.Sprintf("%d.%d", turn.At, turn.Option))
	}
	if s.Slow > 0 {
		parts = append(parts, fmt.Sprint("slow", s.Slow))
	}
	if s.Seed > 0 {
		parts = append(parts, fmt.Sprint("seed", s.Seed))
	}
	if s.Free {
		parts = append(parts, "free")
	}
	return strings.Join(parts, "+")
}

// ParseSchedule reads what String wrote.
func ParseSchedule(text string, hasDepth bool) (Schedule, error) {
	parts := strings.Split(text, "+")
	s, last, ok := Schedule{Site: parts[0]}, -1, true
	number := func(digits string) int {
		n, err := strconv.Atoi(digits)
		ok = ok && err == nil && n >= 0
		return n
	}
	for _, part := range parts[1:] {
		switch {
		case part == "free":
			s.Free = true
		case strings.HasPrefix(part, "slow"):
			s.Slow = number(part[len("slow"):])
		case strings.HasPrefix(part, "seed"):
			s.Seed = number(part[len("seed"):])
		default:
			at, option, _ := strings.Cut(part, ".")
			turn := Turn{number(at), number(option)}
			ok, last = ok && turn.At > last, turn.At
			s.Turns = append(s.Turns, turn)
		}
	}
	if site, found := Find(s.Site, hasDepth); !ok || !found || s.Slow > len(site.Pages) {
		return s, fmt.Errorf("%q is not a schedule for this file: copy one from its verdict", text)
	}
	return s, nil
}
