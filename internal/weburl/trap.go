package weburl

import (
	"errors"
	"fmt"
	"strings"
)

// How often one segment may occur in a path. Numbers get more room, since
// tiles, dates and versions repeat them in earnest.
const (
	maxRepeats       = 3
	maxNumberRepeats = 10
)

// Why a URL is not worth a request.
var (
	ErrTooLong = fmt.Errorf("URL is longer than %d bytes", MaxLength)
	ErrTrap    = errors.New("path looks like a crawler trap")
)

// CheckTrap returns ErrTrap if u has the kind of path that a relative link
// builds on a site that answers every path with the same page.
func CheckTrap(u string) error {
	path, _, _ := strings.Cut(PathAndQuery(u), "?")
	if strings.Count(path, "/") <= maxRepeats {
		return nil
	}
	counts := map[string]int{}
	for segment := range strings.SplitSeq(path[1:], "/") {
		limit := maxRepeats
		if strings.Trim(segment, "0123456789") == "" {
			limit = maxNumberRepeats
		}
		if counts[segment]++; counts[segment] > limit {
			return fmt.Errorf("%w: the segment %q repeats more than %d times", ErrTrap, segment, limit)
		}
	}
	return nil
}
