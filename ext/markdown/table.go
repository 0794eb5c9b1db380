package markdown

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

var notInData = cascadia.MustCompile(`table, h1, h2, h3, h4, h5, h6`)

// copyTable copies a table as code, as data, or as the paragraphs that it lays out.
func (s *simplifier) copyTable(into, n *html.Node, at place) {
	if code, title := numberedCode(n); code != nil {
		if title != nil && !s.selection.dropped[title] {
			s.copyElement(appendElement(into, atom.Div), title, at)
		}
		s.copyCode(into, code, cmp.Or(language(code), language(n)), at)
		return
	}
	at.inTable = isDataTable(n)
	if !at.inTable {
		s.copyAs(into, n, atom.Div, nil, at)
		return
	}
	s.cells += min(countCells(n), maxCells+1)
	s.copyAs(into, n, atom.Table, nil, at)
}

func isDataTable(n *html.Node) bool {
	return n.DataAtom == atom.Table && attr(n, "role") != "presentation" && cascadia.Query(n, notInData) == nil
}

// countCells returns a bound on the size of a table's grid, spans filled in.
func countCells(table *html.Node) int {
	rows, width, reach, hanging := 0, 0, 0, 0
	for row := range table.Descendants() {
		if row.DataAtom != atom.Tr {
			continue
		}
		if rows++; rows > reach {
			hanging = 0 // No cell of an earlier row reaches this one.
		}
		columns := hanging
		for cell := range row.ChildNodes() {
			if cell.Type != html.ElementNode {
				continue
			}
			columns += span(cell, "colspan")
			if down := span(cell, "rowspan"); down > 1 {
				hanging += span(cell, "colspan")
				reach = max(reach, rows+down-1)
			}
		}
		width = max(width, columns)
	}
	return min(max(rows, reach), maxCells+1) * min(width, maxCells+1)
}

func span(cell *html.Node, key string) int {
	const maxSpan = 1000
	value, _ := dom.Attr(cell, key)
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil {
		return 1
	}
	return min(max(n, 1), maxSpan)
}
