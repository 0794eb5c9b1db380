package sitemap

import (
	"strings"
	"time"
)

// A Dated is an entry that has a lastmod. Both are as the sitemap wrote them.
type Dated struct{ Ref, LastMod string }

// westmost is the zone in which a day ends last.
var westmost = time.FixedZone("", -12*60*60)

// A lastmod names a span of time, which is as long as its last unit.
var precisions = []struct {
	layout              string
	years, months, days int
	span                time.Duration
}{
	{layout: "2006-01-02T15:04:05", span: time.Second}, // This also reads a fraction of a second.
	{layout: "2006-01-02T15:04", span: time.Minute},
	{layout: "2006-01-02", days: 1},
	{layout: "2006-01", months: 1},
	{layout: "2006", years: 1},
}

// Latest returns a time by which the change that a lastmod names had surely
// happened, in whatever zone it was meant. It reports false for a bad lastmod.
func Latest(lastMod string) (_ time.Time, ok bool) {
	const maxLength = 64
	if len(lastMod) > maxLength {
		return time.Time{}, false
	}
	lastMod = strings.Replace(strings.ToUpper(strings.TrimSpace(lastMod)), " ", "T", 1)
	for _, p := range precisions {
		for _, zone := range []string{"", "Z07:00", "Z0700"} {
			if zone != "" && p.years+p.months > 0 {
				break // Otherwise 2024-1301 would be a year with a zone.
			}
			if t, err := time.ParseInLocation(p.layout+zone, lastMod, westmost); err == nil {
				// Programs write the year 1 or 1970 when they do not know the date.
				return t.AddDate(p.years, p.months, p.days).Add(p.span), t.Year() > 1970
			}
		}
	}
	return time.Time{}, false
}
