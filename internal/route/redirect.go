package route

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crawler/crawler/internal/weburl"
)

const maxRedirects = 10

// ErrRedirects reports a chain of redirects that loops or is too long.
var ErrRedirects = errors.New("too many redirects")

// FromRedirect returns the URL that g redirects to, and the one edge there. A redirect
// is a link that costs no depth, so all the rules for links apply to each hop.
func (r *Router) FromRedirect(g Goal, code int, location string) (to string, _ Edges, err error) {
	to, err = weburl.NewBase(g.URL, nil).Resolve(location)
	notWeb := errors.Is(err, weburl.ErrScheme) && g.Action != ReadSitemap
	if notWeb {
		to = weburl.Foreign(location)
	} else if err != nil {
		return "", Edges{}, fmt.Errorf("redirect to %.200q: %w", weburl.Redact(location), err)
	}

	trail := g.Trail
	trail.Tries = Tries{}
	chain := append(slices.Clip(g.Hops.Chain), g.URL)
	trail.Hops.Chain = chain
	if len(chain) > maxRedirects {
		return "", Edges{}, fmt.Errorf("%w: more than %d from %s", ErrRedirects, maxRedirects, chain[0])
	}
	// A site may insist on the very spelling that the user's normalizer removes.
	if normal := r.rules.Normalize.Apply(to); !notWeb && !slices.Contains(chain, normal) {
		to = normal
	}
	edge := Edge{Action: Fetch, URL: to, Cost: SameDepth, Data: g.Path.Data, Asset: g.Path.Asset, Urgent: g.Path.Urgent}

	// A chain may come back to one of its URLs once, because sites set a cookie that way.
	loops := !g.FollowsSend() && slices.Contains(chain, to)
	if isPlain := !notWeb && g.Action != ReadSitemap && !g.FollowsSend(); isPlain {
		loopsThroughOthers, isShown := r.history.noteRedirect(g.URL, to)
		loops = loops || loopsThroughOthers
		edge.Asset = edge.Asset || isShown
	}
	if loops {
		if g.Hops.Returned || g.Action == ReadSitemap {
			return "", Edges{}, fmt.Errorf("%w: they loop back to %s", ErrRedirects, to)
		}
		trail.Hops.Returned = true
		edge.Action = FetchAgain
	}

	if g.IsSeed() && r.rules.Hooks.MovedSeedScope != nil && Scope(nil).from(g.URL)(to) {
		trail.Path.MovedSeed = to
	}
	switch {
	case g.Action == ReadSitemap: // A sitemap may be anywhere. The scope applies to its entries.
		edge.Action = ReadSitemap
	case notWeb:
		edge.Action = OutOfScope
	case to == g.URL || r.scopeFrom(g.scopePage(), trail.Path)(to) || r.inSeedScope(to):
		// It is in scope, so the edge stands.
	case !edge.Asset:
		edge.Action = OutOfScope
	case !r.scopeFrom(g.URL, trail.Path)(to):
		// Even if g turns up as a seed later, that shorter path must not go on from here.
		edge.Cost = AssetOfAsset
	}

	if g.FollowsSend() {
		edges, err := afterSend(g, code, edge, trail)
		return to, edges, err
	}
	return to, Edges{Trail: trail, List: []Edge{edge}}, nil
}
