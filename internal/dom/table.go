package dom

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/weburl"
)

// A Table says how to read a page as rows and columns.
type Table struct {
	Rows    *Selector // If it is nil, the whole page is one row.
	Columns []Column
}

// A Column is a [Query] for one value of a row.
type Column struct {
	query Query
	ofRow bool // The value comes from the row's own element, and not from one inside it.
}

// ParseColumn is like [ParseQuery]. It also takes ":scope" for the row's own text,
// and "@href" or ":scope@href" for an attribute of the row.
func ParseColumn(spec string) (Column, error) {
	css, attr := cutAttr(spec)
	css = strings.TrimSpace(css)
	if css == ":scope" || (css == "" && attr != "") {
		return Column{query: Query{spec: spec, attr: attr}, ofRow: true}, nil
	}
	query, err := ParseQuery(spec)
	return Column{query: query}, err
}

// A Cell is the first match of a Column in a row.
type Cell struct {
	Text    string
	Matched bool // If it is false, Text is "".
}

// Read returns the rows of the page under root. The whole search has one timeout.
func (t Table) Read(root *html.Node, base weburl.Base, limit *Limit) ([][]Cell, error) {
	w := limit.start()
	defer w.timer.Stop()

	elements := []*html.Node{root}
	if t.Rows != nil {
		var err error
		elements, err = t.Rows.find(root, w)
		if err != nil {
			return nil, err
		}
	}
	rows := make([][]Cell, len(elements))
	size := 0
	for i, element := range elements {
		for _, column := range t.Columns {
			cell := column.first(element, base, w)
			if w.stopped() {
				return nil, w.err
			}
			size += len(cell.Text)
			if size > maxMatchBytes {
				return nil, matchSizeError()
			}
			rows[i] = append(rows[i], cell)
		}
	}
	return rows, nil
}

func (c Column) first(row *html.Node, base weburl.Base, w *watch) Cell {
	if c.ofRow {
		text, ok := c.query.value(row, base)
		return Cell{text, ok}
	}
	for n := range row.Descendants() {
		if !c.query.selector.matches(n, w) {
			continue
		}
		if text, ok := c.query.value(n, base); ok {
			return Cell{text, true}
		}
	}
	return Cell{}
}
