package linkcheck

import (
	"hash/maphash"
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/links"
)

// readHTML takes the anchors and the references from a page's tags.
func (d *document) readHTML(body []byte, seed maphash.Seed) {
	lines := lineCounter{text: body, line: 1}
	var anchors []uint64
	for tag := range links.Tags(links.Source{Format: d.format, Text: body}) {
		if tag.InTemplate {
			continue
		}
		for i := range tag.Attrs {
			a := &tag.Attrs[i]
			if string(a.Key) == "id" || (tag.Name == atom.A && string(a.Key) == "name") {
				anchors = append(anchors, maphash.Bytes(seed, a.Value()))
			} else if p := tag.InAttr(a); p.Syntax != links.None {
				d.add(p, lines.at(a.Start))
			}
		}
		if tag.HasText {
			d.add(tag.InText(), lines.at(tag.End))
		}
	}
	slices.Sort(anchors)
	d.anchors = slices.Clone(slices.Compact(anchors)) // They are kept, so they get no spare room.
}
