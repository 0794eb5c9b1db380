package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler"
)

// drawTimeline draws a panel for each trial on one time axis, with a row for
// each goroutine that made a request.
func drawTimeline(trials []*watchedTrial) []byte {
	const left, right, top, heading, rows, gap = 96.0, width - 24.0, 14.0, 28.0, 144.0, 14.0
	bottom := top + float64(len(trials))*(heading+rows+gap)
	p := newPicture(bottom+24, "The requests of one crawl over time, under the Serial, Mutex and Channel strategies")

	longest := time.Millisecond
	for _, t := range trials {
		longest = max(longest, t.took)
	}
	x := func(d time.Duration) float64 { return left + (right-left)*d.Seconds()/longest.Seconds() }
	tick := time.Duration(math.Round(tickStep(float64(longest))))

	for i, t := range trials {
		y := top + float64(i)*(heading+rows+gap) + heading
		class := t.strategy.String()
		for d := time.Duration(0); d <= longest; d += tick {
			p.line("", x(d), y, x(d), y+rows)
			if i == len(trials)-1 {
				p.text("middle", x(d), y+rows+20, d.String())
			}
		}
		p.text("heading", 24, y-10, headline(t.strategy))
		p.text("end", right, y-10, fmt.Sprintf("%v · peak in flight %d · peak goroutines %d", t.took.Round(time.Millisecond), t.recorder.Peak(), t.goroutines))

		rowHeight := rows / float64(max(len(t.workers), 4))
		if rowHeight < 14 { // There is no room to name each row.
			p.text("", 24, y+rows/2-4, "one row")
			p.text("", 24, y+rows/2+12, "for each")
		} else {
			for row := range t.workers {
				p.text("", 24, y+(float64(row)+0.4)*rowHeight+4, fmt.Sprint("worker ", row+1))
			}
		}
		drawn := map[string]int{}
		for _, req := range t.recorder.Requests() {
			row := t.madeBy[req.URL][drawn[req.URL]]
			drawn[req.URL]++
			y := y + float64(row)*rowHeight
			start := x(req.Start.Sub(t.start))
			// Only under Mutex does a URL have a goroutine from the moment it is found.
			if found, ok := t.found[req.URL]; ok && found.Before(req.Start) && t.strategy == crawler.Mutex {
				p.bar(class+" waiting", x(found.Sub(t.start)), start, y, rowHeight*0.8, req.URL)
			}
			// A bar ends a little early, so that it stands apart from the next.
			p.bar(class+" request", start, x(req.End.Sub(t.start))-1, y, rowHeight*0.8, req.URL)
		}
		if t.strategy == crawler.Mutex && x(t.took) < right-260 {
			p.addf(`<rect x="%.1f" y="%.1f" width="250" height="52" style="fill: var(--paper)"/>`, right-250, y+rows/2-26)
			p.bar(class, right-240, right-216, y+rows/2-14, 6, "")
			p.text("", right-208, y+rows/2-7, "a request")
			p.bar(class+" waiting", right-240, right-216, y+rows/2+8, 6, "")
			p.text("", right-208, y+rows/2+15, "a goroutine waiting its turn")
		}
	}
	return p.finish()
}

func headline(s crawler.Strategy) string {
	switch s {
	case crawler.Serial:
		return "Serial: one request at a time"
	case crawler.Mutex:
		return "Mutex: a burst of goroutines, one for each URL"
	}
	return "Channel: a steady pool of workers"
}

func drawSweep(steps []step) []byte {
	const left, right, top, bottom = 64.0, width - 40.0, 72.0, 320.0
	at, verdict := knee(steps)
	p := newPicture(bottom+56, verdict)
	p.text("heading", 24, 30, verdict)
	p.text("", 24, top-16, "pages a second")
	p.text("middle", (left+right)/2, bottom+42, "concurrency")

	tick := tickStep(max(peak(steps), 1))
	ticks := math.Floor(peak(steps)/tick) + 1
	x := func(i int) float64 { return left + (right-left)*float64(i)/float64(max(len(steps)-1, 1)) }
	y := func(rate float64) float64 { return bottom - (bottom-top)*rate/(ticks*tick) }
	for n := 0.0; n <= ticks; n++ {
		p.line("", left, y(n*tick), right, y(n*tick))
		p.text("end", left-10, y(n*tick)+4, fmt.Sprintf("%.6g", n*tick))
	}
	for i, s := range steps {
		p.text("middle", x(i), bottom+20, strconv.Itoa(s.concurrency))
	}
	p.line("knee", x(at), top, x(at), bottom)

	plot := func(name string, legendX float64, rate func(step) float64) {
		class := strings.ToLower(name)
		points := ""
		for i, s := range steps {
			points += fmt.Sprintf("%.1f,%.1f ", x(i), y(rate(s)))
			p.addf(`<circle class="%s" cx="%.1f" cy="%.1f" r="3.5"/>`, class, x(i), y(rate(s)))
		}
		p.addf(`<polyline class="%s" points="%s"/>`, class, points)
		p.addf(`<polyline class="%s" points="%.0f,%.0f %.0f,%.0[3]f"/>`, class, legendX, top-20, legendX+31)
		p.text("", legendX+38, top-16, name)
	}
	plot("Mutex", right-200, func(s step) float64 { return s.mutex })
	plot("Channel", right-92, func(s step) float64 { return s.channel })
	return p.finish()
}
