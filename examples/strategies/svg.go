package main

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"
)

const width = 800

// The picture brings its own background, so it is legible on any page.
const style = `<style>
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --serial: #8250df; --mutex: #c4500a; --channel: #0969da; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9ea7b3; --rule: #30363d; --serial: #b88fff; --mutex: #f5924e; --channel: #58a6ff }
}
.paper { fill: #fff; fill: var(--paper); stroke: var(--rule) }
text { fill: var(--faint) }
.heading { fill: var(--ink); font-size: 15px; font-weight: 600 }
.middle { text-anchor: middle } .end { text-anchor: end }
line { stroke: var(--rule) } .knee { stroke: var(--faint); stroke-dasharray: 4 4 }
.serial { fill: var(--serial); color: var(--serial) }
.mutex { fill: var(--mutex); color: var(--mutex) }
.channel { fill: var(--channel); color: var(--channel) }
.waiting { opacity: .3 }
polyline.mutex, polyline.channel { fill: none; stroke: currentColor; stroke-width: 2 }
polyline.channel { stroke-dasharray: 7 5 }
</style>
`

// A picture is an SVG file in the making.
type picture struct{ svg []byte }

func newPicture(height float64, title string) *picture {
	p := &picture{}
	p.addf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img">`, width, height)
	p.addf(`<title>%s</title>%s<rect class="paper" x=".5" y=".5" width="%d" height="%.0f" rx="6"/>`, escape(title), style, width-1, height-1)
	return p
}

func (p *picture) addf(format string, args ...any) { p.svg = fmt.Appendf(p.svg, format+"\n", args...) }

func (p *picture) text(class string, x, y float64, s string) {
	p.addf(`<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, x, y, escape(s))
}

func (p *picture) line(class string, x1, y1, x2, y2 float64) {
	p.addf(`<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>`, class, x1, y1, x2, y2)
}

func (p *picture) bar(class string, x1, x2, y, height float64, tooltip string) {
	p.addf(`<rect class="%s" x="%.1f" y="%.2f" width="%.1f" height="%.2f"><title>%s</title></rect>`, class, x1, y, max(x2-x1, 0.5), height, escape(tooltip))
}

func (p *picture) finish() []byte { return append(p.svg, "</svg>\n"...) }

func escape(s string) string {
	var b strings.Builder
	xml.Escape(&b, []byte(s))
	return b.String()
}

// tickStep returns a round number that divides an axis into at most eight parts.
func tickStep(length float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(length/8)))
	for _, factor := range []float64{1, 2, 5} {
		if length <= 8*factor*power {
			return factor * power
		}
	}
	return 10 * power
}
