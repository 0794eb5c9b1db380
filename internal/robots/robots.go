// Package robots reads robots.txt files by RFC 9309, with the common
// extensions Crawl-delay and Sitemap.
//
// Of the 124 standard cases of google/robotstxt-spec-test, 121 pass. The other three
// expect "/ツ" not to match "/%E3%83%84", or "/baz" not to match "/%62%61%7A", which
// the RFC says they do.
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

// MaxRedirects is how many redirects may lead to the file. After more, it counts as missing.
const MaxRedirects = 5

// Rules are what one robots.txt says to one crawler. The zero value allows
// everything. The lists are flat bytes so that they can be stored, and then
// used again, without being parsed.
type Rules struct {
	Paths    []byte // Each line is '+' (allow) or '-', and then a normalised pattern.
	Sitemaps []byte // Each line is a reference.
	Delay    time.Duration
}

// Parse returns the rules that file sets for the crawler named token.
func Parse(file []byte, token string) Rules {
	var (
		named, others Rules // What the file says to token, and to "*".
		sitemaps      []byte
		isNamed       bool
		// Only an Allow or Disallow ends a group's list of agents (RFC 9309, section
		// 2.2.4). A Crawl-delay is meant for just the agents listed right above it.
		rules, delay audience
	)
	for line := range strings.FieldsFuncSeq(decode(file), func(r rune) bool { return r == '\n' || r == '\r' }) {
		key, value := splitLine(line)
		switch key {
		case "user-agent":
			isUs := token != "" && strings.EqualFold(Token(value), token)
			isAll := value == "*" || strings.HasPrefix(value, "* ")
			rules.add(isUs, isAll)
			delay.add(isUs, isAll)
			isNamed = isNamed || isUs
		case "sitemap":
			sitemaps = append(sitemaps, value+"\n"...)
		case "allow", "disallow", "crawl-delay":
			to := &delay
			if key != "crawl-delay" {
				to = &rules
			}
			to.complete = true
			delay.complete = true
			if to.us {
				named.add(key, value)
			}
			if to.all {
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

// An audience says whom a run of User-agent lines names.
type audience struct {
	us, all  bool
	complete bool // The next User-agent line starts a new audience.
}

func (a *audience) add(us, all bool) {
	if a.complete {
		*a = audience{}
	}
	a.us = a.us || us
	a.all = a.all || all
}

func decode(file []byte) string {
	if len(file) > MaxParsed { // Cut at a line end, because half a rule would say something else.
		file = file[:bytes.LastIndexAny(file[:MaxParsed], "\r\n")+1]
	}
	file = text.Decode(file, encoding.Nop) // Paths are compared byte by byte.
	// The start of a byte order mark is forgiven like a whole one.
	return strings.TrimPrefix(strings.TrimPrefix(string(file), "\xef"), "\xbb")
}

func splitLine(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	key, value, ok := strings.Cut(line, ":")
	if !ok { // People forget the colon, as in "Disallow /private".
		key, value, _ = strings.Cut(strings.TrimSpace(line), " ")
	}
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
}

func (r *Rules) add(key, value string) {
	if value == "" {
		return
	}
	if key == "crawl-delay" {
		const year = 365 * 24 * 60 * 60 // This is longer than we ever wait, and cannot overflow.
		if seconds, err := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64); err == nil && seconds > 0 {
			r.Delay = max(r.Delay, time.Duration(min(seconds, year)*float64(time.Second)))
		}
		return
	}
	verdict := byte('-')
	if key == "allow" {
		verdict = '+'
	}
	r.Paths = append(r.Paths, verdict)
	r.Paths = normalize(r.Paths, value, true)
	r.Paths = append(r.Paths, '\n')
}
