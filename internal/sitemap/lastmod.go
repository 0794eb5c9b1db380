package sitemap

import (
	"net/mail"
	"strings"
	"time"
)

// westmost is the zone in which a day ends last.
var westmost = time.FixedZone("", -12*60*60)

// A precision is one way to write a lastmod. That names a span of time, which is as long
// as its last unit.
type precision struct {
	layout              string
	years, months, days int
	span                time.Duration
}

var precisions = []precision{
	{layout: "2006-01-02T15:04:05", span: time.Second}, // This also reads a fraction of a second.
	{layout: "2006-01-02T15:04", span: time.Minute},
	{layout: "2006-01-02", days: 1},
	{layout: "2006-01", months: 1},
	{layout: "2006", years: 1},
}

// Latest returns a time by which the change that a lastmod names had surely
// happened, in whatever zone it was meant. It reports false for a bad lastmod.
func Latest(lastMod string) (_ time.Time, ok bool) {
	start, p, ok := parseLastMod(lastMod, westmost)
	return start.AddDate(p.years, p.months, p.days).Add(p.span), ok
}

// parseLastMod returns the start of the span that a lastmod names. If that has no zone,
// it is taken to be in location.
func parseLastMod(lastMod string, location *time.Location) (_ time.Time, _ precision, ok bool) {
	const maxLength = 64
	if len(lastMod) > maxLength {
		return time.Time{}, precision{}, false
	}
	lastMod = strings.Replace(strings.ToUpper(strings.TrimSpace(lastMod)), " ", "T", 1)
	for _, p := range precisions {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if zone != "" && p.years+p.months > 0 {
				break // Otherwise 2024-1301 would be a year with a zone.
			}
			if t, err := time.ParseInLocation(p.layout+zone, lastMod, location); err == nil {
				return t, p, isKnown(t)
			}
		}
	}
	return time.Time{}, precision{}, false
}

// isKnown is false for the years 1 and 1970, which programs write when they have no date.
func isKnown(t time.Time) bool { return t.Year() > 1970 }

// parseDate reads a date as a sitemap or Atom writes it, or else as RSS does. It returns
// the zero time for any other.
func parseDate(date string) time.Time {
	if t, _, ok := parseLastMod(date, time.UTC); ok {
		return t
	}

	// RSS allows these names, and net/mail would take each for UTC.
	zones := strings.NewReplacer(
		" EDT", " -0400", " EST", " -0500", " CDT", " -0500", " CST", " -0600",
		" MDT", " -0600", " MST", " -0700", " PDT", " -0700", " PST", " -0800")
	t, err := mail.ParseDate(zones.Replace(strings.TrimSpace(date)))
	if err != nil || !isKnown(t) {
		return time.Time{}
	}
	return t
}
