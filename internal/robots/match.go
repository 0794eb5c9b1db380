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
	allowed := true
	longest := 0
	for line := range bytes.Lines(r.Paths) {
		allow := line[0] == '+'
		pattern := bytes.TrimSuffix(line[1:], []byte("\n"))
		wouldWin := len(pattern) > longest || (len(pattern) == longest && allow)
		if wouldWin && matches(pattern, path) {
			allowed = allow
			longest = len(pattern)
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
		piece, pattern, more = bytes.Cut(pattern, []byte("*"))
		if !more && anchored {
			return bytes.HasSuffix(path, piece)
		}
		if !more {
			return bytes.Contains(path, piece)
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
		isAnchor := c == '$' && i == len(s)-1
		isOperator := isPattern && (c == '*' || isAnchor)
		bare := isOperator || isUnreserved(c) || strings.IndexByte(":/?[]@!&()+,;=", c) >= 0
		if c == '%' && i+2 < len(s) {
			if decoded, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c = byte(decoded)
				bare = isUnreserved(c)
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
	isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '-' || c == '.' || c == '_' || c == '~'
}
