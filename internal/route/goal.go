// Package route decides where a crawl goes next. It turns links, redirects and
// sitemap entries into frontier tasks, under the rules of scope and depth. It
// also defines how tasks and memos are stored.
package route

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A Goal is what a frontier task asks for: its key and data, decoded.
type Goal struct {
	Action Action
	URL    string
	Trail  Trail

	logins int64 // How many urgent payloads this run had sent when the visit began.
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

	// AddSeed is never stored. Its URL is as the user wrote it; see [Router.FromPushed].
	AddSeed Action = "seed "
)

// A Trail is how the crawl came to a URL.
type Trail struct {
	Parent   string   // The linking page or sitemap.
	From     string   // The page whose scope applies, if that is not Parent.
	Depth    int      // The length of this path. The frontier knows the shortest.
	Chain    []string // The URLs that redirected here, from first to last.
	Returned bool     // Chain has come back to one of its URLs already.
	Asset    bool     // A page shows the URL, so it may redirect out of scope.
	Nesting  int      // How many sitemap indexes lead here or, for an asset, see maxNesting.
	Guessed  bool     // Nothing named this sitemap, so it need not exist.
	Attempts int      // The requests made for the URL so far.
	Data     string   // The user's data, from the link.

	// These are the extra fields of the stored form.
	SavedAttempt   bool   // The task has gone to the back of the queue to save its last attempt.
	WasParked      bool   // An earlier run gave up on the task.
	FailedBefore   bool   // The URL has failed in an earlier run, or as a probe of its host.
	CheckStore     bool   // The store may have a copy, though the task has left the StoreQueue.
	MovedSeed      string // Where the seed that led here had moved to.
	ReferrerPolicy string // That of the page that shows this asset.
	ParentSum      string // A checksum of the linking page, if it links into folders below it.

	Payload   Payload   // What a task with the action Send sends.
	MaybeSent bool      // A run stopped after it had begun to send the Payload.
	SendID    string    // It names the Payload whose redirects led here.
	Urgent    bool      // The task goes before its host's others, and so does its redirect.
	NotBefore time.Time // A handler has rejected the page, and the next attempt waits until then.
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
		trail.Payload.round = roundIn(task.Key)
	}
	return Goal{Action: action, URL: url, Trail: trail}, nil
}

// BadSeedTask returns a task that reports a seed. Its key has a random part, so that
// each bad seed has an event. The text of the cause goes in the trail's From.
func BadSeedTask(seed, data string, cause error) frontier.Task {
	trail := Trail{From: cause.Error(), Data: data}
	return frontier.Task{Key: string(BadSeed) + rand.Text() + " " + seed, Host: noRequest, Data: trail.encode()}
}

// splitKey relies on a canonical URL having no space.
func splitKey(key string) (Action, string, error) {
	i := strings.IndexByte(key, ' ') + 1
	switch action := Action(key[:i]); action {
	case Fetch, FetchAgain, OutOfScope, Trapped, FindSitemaps, ReadSitemap:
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
func (g *Goal) LinkedAs() string {
	if len(g.Trail.Chain) > 0 {
		return g.Trail.Chain[0]
	}
	return g.URL
}

// IsSeed reports whether g is a seed, or where a seed redirects to.
func (g *Goal) IsSeed() bool { return g.Trail.Parent == "" }

// IsPoorProbe reports whether another URL would better show if g's host is back. One
// that has failed may be broken, and a payload could not be sent again.
func (g *Goal) IsPoorProbe() bool {
	return g.Trail.Attempts > 0 || g.Trail.FailedBefore || g.Action == Send
}
