package crawler

import (
	"fmt"
	"strings"
)

// A Strategy decides what runs when. All three read the same pages, each once;
// the order, and so a page's Depth and Parent, may differ.
type Strategy int

// The strategies.
const (
	Channel Strategy = iota // a master and a pool of workers; the default, and the one that scales
	Mutex                   // a goroutine per URL, a mutex and a WaitGroup
	Serial                  // depth-first, one request at a time
)

// String returns "channel", "mutex" or "serial".
func (s Strategy) String() string {
	switch s {
	case Channel:
		return "channel"
	case Mutex:
		return "mutex"
	case Serial:
		return "serial"
	}
	return fmt.Sprintf("Strategy(%d)", int(s))
}

func (s Strategy) valid() bool { return Channel <= s && s <= Serial }

// MarshalText returns the strategy's name.
func (s Strategy) MarshalText() ([]byte, error) {
	if !s.valid() {
		return nil, fmt.Errorf("unknown strategy %d", int(s))
	}
	return []byte(s.String()), nil
}

// UnmarshalText accepts a strategy's name in any letter case.
func (s *Strategy) UnmarshalText(name []byte) error {
	for known := Channel; known.valid(); known++ {
		if strings.EqualFold(strings.TrimSpace(string(name)), known.String()) {
			*s = known
			return nil
		}
	}
	return fmt.Errorf("unknown strategy %q: want channel, mutex or serial", name)
}
