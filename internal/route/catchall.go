package route

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// A catch-all site answers every path with one page. If that page has the relative
// links a/, b/ and c/, they lead to /a/b/, /b/c/a/ and so on. Those URLs look real,
// so the evidence is the body: it is the same as in the folder above.

var errCatchAll = fmt.Errorf("%w: the page that links to it is a copy of the page in a folder above", weburl.ErrTrap)

// markCatchAll gives the action Trapped to the links that a catch-all page makes up,
// and leaves in the trail what the next page needs for the same test.
func (r *Router) markCatchAll(g Goal, page Source, edges *Edges) {
	folder := weburl.Folder(g.URL)
	linksDown := 0
	for _, edge := range edges.List {
		rest, isBelow := strings.CutPrefix(edge.URL, folder)
		if isBelow && edge.Cost == Deeper && strings.Contains(rest, "/") {
			linksDown++
		}
	}
	if linksDown < 2 { // With one such link, the rule on repeated segments soon ends it.
		return
	}
	edges.Trail.Path.ParentSum = checksum(page.Body)
	if edges.Trail.Path.ParentSum != g.Path.ParentSum || !linksDownAgain(g, edges.List) {
		return
	}
	// An absolute link means the same on both pages, so it is not made up.
	ofParent := map[string]bool{}
	for _, link := range page.LinksAt(weburl.Folder(g.Path.Parent)) {
		ofParent[r.rules.Normalize.Apply(link)] = true
	}
	for i, edge := range edges.List {
		if edge.Cost == Deeper && edge.Action == Fetch && !ofParent[edge.URL] {
			edges.List[i].Action = Trapped
		}
	}
}

// linksDownAgain reports whether the link that led down to g leads further down from
// g. A real copy, such as /manual/en/ of /manual/, has no link to /manual/en/en/.
func linksDownAgain(g Goal, edges []Edge) bool {
	above := weburl.Folder(g.Path.Parent)
	folder := weburl.Folder(g.URL)
	step, isBelow := strings.CutPrefix(g.LinkedAs(), above)
	return isBelow && len(folder) > len(above) && slices.ContainsFunc(edges, func(e Edge) bool { return e.URL == folder+step })
}

// checksum is stored, so it must be the same in every process and version.
func checksum(body []byte) string {
	sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body))
	return string(binary.AppendUvarint(sum, uint64(len(body))))
}
