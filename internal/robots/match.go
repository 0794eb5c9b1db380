package robots

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// Allows reports whether the rules allow a path and query. The longest pattern
// that matches decides, and allow wins a tie.
func (r Rules) Allows(target string) bool {
	if len(r.Paths) == 0 || target == "/robots.txt" {
		return true
	}
	path := normalize(make([]byte, 0, 128), target, false)
	allowed, longest := true, 0
	for line := range bytes.Lines(r.Paths) {
		allow, pattern := line[0] == '+', bytes.TrimSuffix(line[1:], []byte("\n"))
		if (len(pattern) > longest || len(pattern) == longest && allow) && matches(pattern, path) {
			allowed, longest = allow, len(pattern)
		}
	}
	return allowed
}

// matches takes the earliest place for each piece between two stars. That
// leaves the most room for the rest, so it never needs to backtrack.
func matches(pattern, path []byte) bool {
	pattern, anchored := bytes.CutSuffix(pattern, []byte("$"))
	piece, pattern, more := bytes.Cut(pattern, []byte("*"))
	path, ok := bytes.CutPrefix(path, piece)
	if !more {
		return ok && (!anchored || len(path) == 0)
	}
	for ok {
		if piece, pattern, more = bytes.Cut(pattern, []byte("*")); !more {
			return bytes.HasSuffix(path, piece) || !anchored && bytes.Contains(path, piece)
		}
		_, path, ok = bytes.Cut(path, piece)
	}
	return false
}

// normalize appends s in the spelling in which patterns and paths are compared
// (RFC 9309, section 2.2.2). A literal "*" or "$" is escaped, so that only a
// pattern's wildcards and final anchor appear bare.
func normalize(out []byte, s string, isPattern bool) []byte {
	for i := 0; i < len(s); i++ {
		c := s[i]
		bare := isUnreserved(c) || strings.IndexByte(":/?[]@!&()+,;=", c) >= 0 ||
			isPattern && (c == '*' || c == '$' && i == len(s)-1)
		if c == '%' && i+2 < len(s) {
			if decoded, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, bare = byte(decoded), isUnreserved(byte(decoded))
				i += 2
			}
		}
		if bare {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return out
}

func isUnreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}
