// Package robots reads robots.txt files by RFC 9309, with the common
// extensions Crawl-delay and Sitemap.
package robots

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/crawler/crawler/internal/text"
)

// MaxParsed is how much of a file counts. The RFC asks for at least 500 KiB.
const MaxParsed = 512 << 10

// Rules are what one robots.txt says to one crawler. The zero value allows
// everything. The lists are flat bytes so that they can be stored, and then
// used again, without being parsed.
type Rules struct {
	Paths    []byte // lines of '+' (allow) or '-' and a normalised pattern
	Sitemaps []byte // lines of references
	Delay    time.Duration
}

// Token returns the name by which robots.txt addresses a User-Agent: its first
// product or, in "Mozilla/5.0 (compatible; name/1.0)", the one in the comment.
func Token(userAgent string) string {
	if _, comment, ok := strings.Cut(userAgent, "(compatible;"); ok {
		userAgent = strings.TrimSpace(comment)
	}
	if end := strings.IndexAny(userAgent, "/ \t;(),*"); end >= 0 {
		return userAgent[:end]
	}
	return userAgent
}

// Parse returns the rules that file sets for the crawler named token.
func Parse(file []byte, token string) Rules {
	var (
		named, others   Rules // what the groups for token, and for "*", say
		sitemaps        []byte
		isNamed         bool
		forUs, forOther bool // whom the open group addresses
		inRules         bool
	)
	for line := range strings.FieldsFuncSeq(decode(file), func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch key, value := splitLine(line); key {
		case "user-agent":
			if inRules {
				forUs, forOther, inRules = false, false, false
			}
			forUs = forUs || token != "" && strings.EqualFold(Token(value), token)
			forOther = forOther || value == "*" || strings.HasPrefix(value, "* ")
			isNamed = isNamed || forUs
		case "sitemap":
			sitemaps = append(append(sitemaps, value...), '\n')
		case "allow", "disallow", "crawl-delay":
			// Only a rule ends the list of agents: RFC 9309, section 2.2.4.
			inRules = inRules || key != "crawl-delay"
			if forUs {
				named.add(key, value)
			}
			if forOther {
				others.add(key, value)
			}
		}
	}
	if !isNamed {
		named = others
	}
	named.Sitemaps = sitemaps
	return named
}

func decode(file []byte) string {
	if len(file) > MaxParsed { // half a rule would say something else
		file = file[:bytes.LastIndexAny(file[:MaxParsed], "\r\n")+1]
	}
	file = text.Decode(file, encoding.Nop) // Paths are compared byte by byte.
	// The start of a byte order mark is forgiven like a whole one.
	return strings.TrimPrefix(strings.TrimPrefix(string(file), "\xef"), "\xbb")
}

func splitLine(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	key, value, ok := strings.Cut(line, ":")
	if !ok { // "Disallow /private" is meant plainly enough
		key, value, _ = strings.Cut(strings.TrimSpace(line), " ")
	}
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
}

func (r *Rules) add(key, value string) {
	if value == "" {
		return
	}
	if key == "crawl-delay" {
		const year = 365 * 24 * 60 * 60 // past any cap, and short of overflow
		if seconds, err := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64); err == nil && seconds > 0 {
			r.Delay = max(r.Delay, time.Duration(min(seconds, year)*float64(time.Second)))
		}
		return
	}
	verdict := byte('-')
	if key == "allow" {
		verdict = '+'
	}
	r.Paths = append(normalize(append(r.Paths, verdict), value, true), '\n')
}
