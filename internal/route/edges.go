package route

import (
	"fmt"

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

func (e *Edges) encode() []byte {
	b := wire.AppendInt(e.Trail.Encode(), len(e.List))
	prev := e.Trail.Parent
	for _, edge := range e.List {
		key := string(edge.Kind) + edge.URL
		b = wire.AppendDelta(b, prev, key)
		b = wire.AppendString(b, edge.Data)
		b = wire.AppendInt(b, edge.Cost)
		b = wire.AppendBool(b, edge.Asset)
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
		e.List[i] = Edge{Kind: kind, URL: url, Data: r.Text(), Cost: Cost(r.Int()), Asset: r.Bool()}
	}
	return e, r.Err()
}
