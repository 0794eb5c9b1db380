// Package route decides where a crawl goes next.
//
// A visit decodes its task into a [Goal]. When it has a page, a redirect or a sitemap, the
// [Router] turns that into [Edges], under the rules of scope. The visit ends with a [Next],
// and [Router.Result] turns its edges into new tasks, under the depth limit. That story
// is in goal.go, edges.go, next.go and tasks.go. Each other file adds one feature to it.
package route

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/wire"
)

// A Goal is a frontier task, decoded. Its key gives the Action and the URL, and its
// data the Trail.
type Goal struct {
	Action Action
	URL    string
	Trail
}

// An Action is what a task does with its URL. It starts the task's key, so the
// crawl can do each action once for one URL.
type Action string

// The actions. They are stored, so their values are fixed.
const (
	Fetch        Action = ""
	FetchAgain   Action = "return "   // Redirects have come back to the URL, or it has turned out to be an asset.
	OutOfScope   Action = "refused "  // Only report that a redirect led here.
	Trapped      Action = "trapped "  // Only report that a catch-all page made the URL up.
	FindSitemaps Action = "discover " // Look for the sitemaps of the URL's origin.
	ReadSitemap  Action = "sitemap "
	Send         Action = "send "   // Make a request other than GET.
	AfterSend    Action = "result " // GET the URL that such a request redirected to, even if it was read before.
	BadSeed      Action = "bad "    // Only report a seed that could not be parsed. See [BadSeedTask].

	// These are never stored.
	AddSeed Action = "seed "  // The URL is as the user wrote it. See [Router.FromPushed].
	Check   Action = "check " // Ask only whether the URL answers, before pruning deletes it.
)

// A Trail is all that the crawl knows of a task beside its URL. Its parts last for
// different times: a link begins a new Path, and a redirect only new Tries.
type Trail struct {
	Path  Path
	Hops  Hops
	Tries Tries
	Send  Payload // What a task with the action Send sends.
}

// A Path is how the crawl came to a URL. Redirects leave it as it is.
type Path struct {
	Parent string // The linking page or sitemap. It is "" for a seed.
	Depth  int    // The length of this path. The frontier knows the shortest.
	Data   string // The user's data, from the link.
	Urgent bool   // The task goes before its host's others.

	From      string // The page whose scope applies, if that is not Parent.
	MovedSeed string // Where the seed that led here had moved to. It widens the scope.

	Asset          bool   // A page shows the URL, so it may redirect out of scope.
	ReferrerPolicy string // That of the page that shows this asset, or has this form.
	Nesting        int    // How many sitemap indexes lead here or, for an asset, see maxNesting.
	Guessed        bool   // Nothing named this sitemap, so it need not exist.
	ParentSum      string // A checksum of the linking page. See catchall.go.
}

// Hops are the redirects between a link and the task's URL.
type Hops struct {
	Chain    []string // The URLs that redirected here, from first to last.
	Returned bool     // Chain has come back to one of its URLs already.
	SendID   string   // The id of the Payload whose answer began the redirects, or "".
}

// Tries are what has happened to this very URL so far.
type Tries struct {
	polite.Tries // The attempts, which package polite counts.

	CheckStore bool      // The store may have a copy, though the task has left the StoreQueue.
	WasParked  bool      // An earlier run gave up on the task.
	MaybeSent  bool      // A run stopped after it had begun to send the Payload.
	NotBefore  time.Time // A handler has rejected the page, and the next attempt waits until then.
}

// decodeGoal returns the Goal of a task. It refuses a task that a later version wrote
// with an action or a field that this one does not know.
func decodeGoal(task frontier.Task) (Goal, error) {
	if len(task.Data) == 0 { // A user pushed a plain URL to the frontier.
		return Goal{Action: AddSeed, URL: task.Key}, nil
	}
	action, url, err := splitKey(task.Key)
	if err != nil {
		return Goal{}, err
	}
	trail, err := readTrail(wire.NewReader(task.Data))
	if err != nil {
		return Goal{}, fmt.Errorf("task %q: %w", task.Key, err)
	}
	if action == Send {
		trail.Send.round = roundIn(task.Key)
	}
	return Goal{Action: action, URL: url, Trail: trail}, nil
}

// splitKey relies on a canonical URL having no space.
func splitKey(key string) (Action, string, error) {
	i := strings.IndexByte(key, ' ') + 1
	switch action := Action(key[:i]); action {
	case Fetch, FetchAgain, OutOfScope, Trapped, FindSitemaps, ReadSitemap, Check:
		return action, key[i:], nil
	case BadSeed:
		_, seed, _ := strings.Cut(key[i:], " ")
		return action, seed, nil
	case Send, AfterSend:
		url, _, _ := strings.Cut(key[i:], " ") // See Edge.key.
		return action, url, nil
	}
	return "", "", fmt.Errorf("task %.200q is of a kind that this version does not know", key)
}

// LinkedAs returns the URL as the linking page gave it, before any redirect.
func (g *Goal) LinkedAs() string { return cmp.Or(g.RedirectedFrom(), g.URL) }

// RedirectedFrom is LinkedAs if there were redirects, and otherwise "".
func (g *Goal) RedirectedFrom() string {
	if len(g.Hops.Chain) > 0 {
		return g.Hops.Chain[0]
	}
	return ""
}

// IsSeed reports whether g is a seed, or where a seed redirects to.
func (g *Goal) IsSeed() bool { return g.Path.Parent == "" }

// IsPlainPage reports whether g is a page that can be asked for again at any time, and
// that stands for its site. An asset may come from a cache, and an urgent link or the
// result of a form may do something.
func (g *Goal) IsPlainPage() bool { return g.Action == Fetch && !g.Path.Asset && !g.Path.Urgent }

// CheckTask returns a task with the action Check. It is never given to a stored frontier.
func CheckTask(url string) frontier.Task {
	var trail Trail
	return frontier.Task{Key: string(Check) + url, Host: Host(url), Data: trail.encode()}
}
