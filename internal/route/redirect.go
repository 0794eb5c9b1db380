package route

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/weburl"
)

const maxRedirects = 10

// ErrRedirects reports a chain of redirects that loops or is too long.
var ErrRedirects = errors.New("too many redirects")

// FromRedirect returns the URL that g redirects to, and the one edge there. A
// chain may come back to one of its URLs once, because sites set a cookie that way.
func (r *Router) FromRedirect(g Goal, code int, location string) (to string, _ Edges, err error) {
	to, err = weburl.NewBase(g.URL, nil).Resolve(location)
	notWeb := errors.Is(err, weburl.ErrScheme) && g.Action != ReadSitemap
	if notWeb {
		to = weburl.Foreign(location)
	} else if err != nil {
		return "", Edges{}, fmt.Errorf("redirect to %.200q: %w", weburl.Redact(location), err)
	}

	trail := g.Trail
	trail.Chain = append(slices.Clip(trail.Chain), g.URL)
	trail.Attempts, trail.SavedAttempt, trail.WasParked, trail.FailedBefore, trail.CheckStore = 0, false, false, false, false
	trail.NotBefore = time.Time{}
	if len(trail.Chain) > maxRedirects {
		return "", Edges{}, fmt.Errorf("%w: more than %d from %s", ErrRedirects, maxRedirects, trail.Chain[0])
	}
	// A site may insist on the very spelling that the user's normalizer removes.
	if normal := r.rules.Normalize.Apply(to); !notWeb && !slices.Contains(trail.Chain, normal) {
		to = normal
	}
	followsSend := g.FollowsSend()
	loops, isShown := !followsSend && slices.Contains(trail.Chain, to), false
	if !notWeb && g.Action != ReadSitemap && !followsSend {
		var loopsThroughOthers bool
		loopsThroughOthers, isShown = r.history.noteRedirect(g.URL, to)
		loops = loops || loopsThroughOthers
	}
	edge := Edge{Action: Fetch, URL: to, Data: trail.Data, Cost: SameDepth, Asset: trail.Asset || isShown, Urgent: trail.Urgent}
	if loops {
		if trail.Returned || g.Action == ReadSitemap {
			return "", Edges{}, fmt.Errorf("%w: they loop back to %s", ErrRedirects, to)
		}
		trail.Returned, edge.Action = true, FetchAgain
	}
	if g.IsSeed() && r.rules.Hooks.MovedSeedScope != nil && Scope(nil).from(g.URL)(to) {
		trail.MovedSeed = to
	}

	// The scope judges from the linking page or, for a seed, from the seed.
	inScope := r.scopeFrom(cmp.Or(trail.From, trail.Parent, g.LinkedAs()), trail)
	switch {
	case g.Action == ReadSitemap:
		edge.Action = ReadSitemap
	case notWeb:
		edge.Action = OutOfScope
	case to == g.URL || inScope(to) || r.inSeedScope(to):
	case edge.Asset && r.scopeFrom(g.URL, trail)(to): // If g turns up as a seed later, that shorter path goes on from here.
	case edge.Asset:
		edge.Cost = AssetOfAsset
	default:
		edge.Action = OutOfScope
	}
	if followsSend {
		edges, err := afterSend(g, code, edge, trail)
		return to, edges, err
	}
	return to, Edges{Trail: trail, List: []Edge{edge}}, nil
}
