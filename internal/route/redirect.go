package route

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const maxRedirects = 10

// ErrRedirects reports a chain of redirects that loops or goes on too long.
var ErrRedirects = errors.New("too many redirects")

// ScopeFrom returns the page from which the scope judges where t redirects to:
// the linking page or, for a seed, the seed.
func (t *Task) ScopeFrom() string {
	if len(t.Chain) > 0 {
		return cmp.Or(t.From, t.Parent, t.Chain[0])
	}
	return cmp.Or(t.From, t.Parent, t.URL)
}

// Redirect returns the one edge from t to the URL that it redirects to. A chain
// may come back to one of its URLs once, because sites set a cookie that way.
func (t *Task) Redirect(to string) (Edges, error) {
	trail := t.Trail
	trail.Attempts, trail.Chain = 0, append(slices.Clip(t.Chain), t.URL)
	edge := Edge{Kind: Page, URL: to, Data: t.Data, Cost: Free, Asset: t.Asset}
	if t.Kind == Sitemap {
		edge.Kind = Sitemap
	}
	if len(trail.Chain) > maxRedirects {
		return Edges{}, fmt.Errorf("%w: more than %d from %s", ErrRedirects, maxRedirects, trail.Chain[0])
	}
	if slices.Contains(trail.Chain, to) {
		if t.Returned || t.Kind == Sitemap {
			return Edges{}, fmt.Errorf("%w: they loop back to %s", ErrRedirects, to)
		}
		trail.Returned, edge.Kind = true, Return
	}
	return Edges{Trail: trail, List: []Edge{edge}}, nil
}
