package polite

import (
	"bytes"
	"net/http"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/lru"
)

// maxSharedRobots bounds the bytes of robots.txt that a Group keeps.
const maxSharedRobots = 16 << 20

// sharedRobots holds answers and not rules, since each crawl has its own agent's name.
type sharedRobots struct {
	mu      sync.Mutex
	answers map[RobotsRequest]Answer
	order   *lru.Set[RobotsRequest]
}

// A RobotsRequest names a request for a robots.txt.
type RobotsRequest struct {
	URL string

	// PublicOnly keeps a crawl from learning, through another, of a private host
	// that it may not reach itself.
	PublicOnly bool
}

// keep saves an answer, unless it may pass or may depend on who asked.
func (r *sharedRobots) keep(req RobotsRequest, a Answer) {
	wantsLogin := a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden
	startsSession := a.Status/100 == 3 && a.Header["Set-Cookie"] != nil
	if a.Err != nil || a.WorthAnotherRun() || wantsLogin || startsSession {
		return
	}
	location := a.Header.Get("Location")
	kept := Answer{Status: a.Status, Header: http.Header{"Location": {location}}, sharedAt: time.Now()}
	if a.Status/100 == 2 {
		kept.Body = bytes.Clone(a.Body)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[RobotsRequest]Answer{}
		r.order = lru.New(maxSharedRobots, func(old RobotsRequest) { delete(r.answers, old) })
	}
	const headerCost = 512
	r.answers[req] = kept
	r.order.Add(req, len(req.URL)+len(kept.Body)+len(location)+headerCost)
}

func (r *sharedRobots) find(req RobotsRequest) (_ Answer, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range []RobotsRequest{req, {URL: req.URL, PublicOnly: true}} {
		// An answer that is about to expire would only be asked for again at once.
		if kept, ok := r.answers[key]; ok && time.Since(kept.sharedAt) < rulesLifetime-time.Minute {
			return kept, true
		}
	}
	return Answer{}, false
}

// SharedRobots returns the answer that another crawl of the group got to req. If
// there is none, the answer that this visit passes to LearnRobots is shared.
func (h *Host) SharedRobots(req RobotsRequest) (_ Answer, ok bool) {
	g := h.policy.settings.Group
	if g == nil {
		return Answer{}, false
	}
	h.robotsRequest = req
	return g.robots.find(req)
}
