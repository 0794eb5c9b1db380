package markdown

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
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
	if at.inTable {
		s.copyData(into, n, at)
	} else {
		s.copyAs(into, n, atom.Div, nil, at)
	}
}

func isDataTable(n *html.Node) bool {
	return n.DataAtom == atom.Table && attr(n, "role") != "presentation" && cascadia.Query(n, notInData) == nil
}

// copyData copies a table of data, with its caption before it. Markdown has no
// cells that span, and the converter puts their neighbours in the wrong columns, so
// the copy is a plain grid.
func (s *simplifier) copyData(into, table *html.Node, at place) {
	var rows []*html.Node
	walk(table, func(n *html.Node) bool {
		switch {
		case n == table:
			return true
		case s.selection.omits(n, at.inSection):
			return false
		case n.DataAtom == atom.Caption:
			outside := at
			outside.inTable = false
			s.copyElement(into, n, outside)
			return false
		case n.DataAtom == atom.Tr:
			rows = append(rows, n)
			return false
		}
		return true
	})

	g := grid{copier: s, table: appendElement(into, atom.Table), height: len(rows)}
	for i, row := range rows {
		if s.mustStop() {
			return
		}
		if i > 0 && row.Parent != rows[i-1].Parent {
			clear(g.columns) // No cell reaches out of its thead, tbody or tfoot.
		}
		g.cellName = atom.Td
		if i == 0 && namesColumns(row) {
			g.cellName = atom.Th
		}
		g.copyRow(row, at)
	}
}

// namesColumns reports whether the first row of a table is its header. A th with
// values beside it names only its own row.
func namesColumns(row *html.Node) bool {
	if row.Parent.DataAtom == atom.Thead {
		return true
	}
	hasName := false
	for _, cell := range findOutermost(row, isCell) {
		if cell.DataAtom == atom.Th {
			hasName = true
		} else if hasName && shortText(cell) != "" {
			return false
		}
	}
	return hasName
}

// A grid is the copy of a table, in which a cell is repeated in each row and column
// that it spans. Each row can then be read alone.
type grid struct {
	copier   *simplifier
	table    *html.Node
	height   int // The number of rows that the table will have.
	columns  []column
	row      *html.Node // The row that is being filled.
	cellName atom.Atom  // Th or Td, for the cells of row.
	next     int        // The index of the first empty column in row.
}

// A column holds the latest cell that was placed in it.
type column struct {
	cell     *html.Node
	rowsLeft int // The number of further rows that cell spans.
}

func (g *grid) copyRow(row *html.Node, at place) {
	s := g.copier
	cells := slices.DeleteFunc(findOutermost(row, isCell), func(cell *html.Node) bool {
		return s.selection.omits(cell, at.inSection)
	})
	s.elements++
	g.row = appendElement(g.table, atom.Tr)
	g.next = 0
	for _, cell := range cells {
		if s.mustStop() {
			return
		}
		for g.next < len(g.columns) && g.columns[g.next].rowsLeft > 0 {
			g.continueColumn()
		}
		s.elements++
		clone := appendElement(g.row, g.cellName)
		s.copyChildren(clone, cell, at)
		rowsLeft := span(cell, "rowspan") - 1
		g.occupy(clone, rowsLeft)

		beside := clone
		if len(cells) == 1 { // It is a title or a note, and no value of those columns.
			beside = nil
		}
		for range span(cell, "colspan") - 1 {
			g.repeat(beside)
			g.occupy(beside, rowsLeft)
		}
	}
	for g.next < len(g.columns) {
		g.continueColumn()
	}
}

// occupy records that cell fills the next column, and moves past it.
func (g *grid) occupy(cell *html.Node, rowsLeft int) {
	if g.next == len(g.columns) {
		g.columns = append(g.columns, column{})
		g.copier.cells += g.height
	}
	g.columns[g.next] = column{cell, rowsLeft}
	g.next++
}

// continueColumn fills the next column with the cell that spans it from above, if any.
func (g *grid) continueColumn() {
	above := &g.columns[g.next]
	g.next++
	if above.rowsLeft == 0 {
		g.repeat(nil)
		return
	}
	above.rowsLeft--
	g.repeat(above.cell)
}

// repeat adds a cell with the content of an earlier one, or an empty cell for nil.
func (g *grid) repeat(cell *html.Node) {
	clone := appendElement(g.row, g.cellName)
	if cell != nil && !g.copier.mustStop() {
		g.repeatChildren(clone, cell)
	}
}

func (g *grid) repeatChildren(into, n *html.Node) {
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode {
			g.copier.elements++
		}
		g.copier.repeatedBytes += len(child.Data)
		for _, a := range child.Attr {
			g.copier.repeatedBytes += len(a.Val)
		}
		clone := shallowCopy(child)
		into.AppendChild(clone)
		g.repeatChildren(clone, child)
	}
}

// span returns the colspan or rowspan of a cell.
func span(cell *html.Node, key string) int {
	const maxSpan = 1000
	n, err := strconv.Atoi(strings.TrimSpace(attr(cell, key)))
	if err != nil {
		return 1
	}
	if n == 0 && key == "rowspan" { // In HTML, this means all the rows that are left.
		return math.MaxInt
	}
	return min(max(n, 1), maxSpan)
}
