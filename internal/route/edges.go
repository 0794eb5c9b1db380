package route

import (
	"fmt"
	"slices"

	"github.com/crawler/crawler/internal/wire"
)

// A Cost is what following an edge does to the depth.
type Cost int

// The costs. They are stored, so their values are fixed.
const (
	Link       Cost = iota // one deeper, and only from within the limit
	Free                   // the same depth: a redirect, or an entry of a sitemap
	PageAsset              // to AssetDepth, unless the page is itself only an asset
	ChainAsset             // to AssetDepth always: what a style sheet loads, or where an asset moved
)

// An Edge leads from a finished task to a new one.
type Edge struct {
	Kind  Kind
	URL   string
	Data  string
	Cost  Cost
	Asset bool // for the Trail, like Data
}

// Edges are the ways on from one task, whatever its depth turns out to be.
type Edges struct {
	Trail Trail // what the new tasks have in common
	List  []Edge
}

// A stored edge has these in one byte, since memos are most of a crawl's memory.
const (
	costBits = 0b0011
	isAsset  = 0b0100
	hasData  = 0b1000
)

func (e *Edges) encode() []byte {
	b := wire.AppendInt(slices.Grow(e.Trail.Encode(), 32*len(e.List)), len(e.List))
	prev := e.Trail.Parent
	for _, edge := range e.List {
		key := string(edge.Kind) + edge.URL
		b = wire.AppendDelta(b, prev, key)
		flags := int(edge.Cost)
		if edge.Asset {
			flags |= isAsset
		}
		if edge.Data == "" {
			b = wire.AppendInt(b, flags)
		} else {
			b = wire.AppendString(wire.AppendInt(b, flags|hasData), edge.Data)
		}
		prev = key
	}
	return append([]byte(nil), b...) // kept for the whole crawl, so no spare capacity
}

func decodeEdges(memo []byte) (Edges, error) {
	r := wire.NewReader(memo)
	trail, err := readTrail(r)
	if err != nil {
		return Edges{}, fmt.Errorf("remembered links: %w", err)
	}
	e := Edges{Trail: trail, List: make([]Edge, r.Count())}
	key := trail.Parent
	for i := range e.List {
		key = r.Delta(key)
		kind, url := splitKey(key)
		flags := r.Int()
		e.List[i] = Edge{Kind: kind, URL: url, Cost: Cost(flags & costBits), Asset: flags&isAsset != 0}
		if flags&hasData != 0 {
			e.List[i].Data = r.Text()
		}
	}
	return e, r.Err()
}
