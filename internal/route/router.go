package route

import (
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// assetOnly is the depth of a URL that pages show and none links to. It is past
	// every limit, so the URL's own links are not followed. If a link to it turns
	// up later, that is a shorter path like any other.
	assetOnly = frontier.MaxDepth

	// NoLimit is the depth limit that no crawl reaches.
	NoLimit = assetOnly - 1
)

// IsOnlyAsset reports whether a task at this depth is one that no link has led to.
func IsOnlyAsset(depth int) bool { return depth == assetOnly }

// A frontier never makes a task wait for the host "". A task is there for one of
// these reasons.
const (
	StoreQueue = "" // The store may have its page. On a miss it moves to its own host.
	localFiles = "" // Its URL is a local file, so no server needs protecting.
	noRequest  = "" // It only reports a URL.
)

// Host returns the host that paces the requests for url.
func Host(url string) string {
	if weburl.IsFile(url) {
		return localFiles
	}
	return weburl.Host(url)
}

// Rules are the settings that decide where a crawl goes.
type Rules struct {
	Seeds       *seeds.Set
	Scope       Scope
	Normalize   weburl.Normalizer
	MaxDepth    int
	MaxVariants int // Zero is no limit.
	TrapGuard   bool
	Assets      bool
	Sitemaps    bool         // Look for the seeds' sitemaps.
	Dates       *cache.Dates // If it is set, it learns what the sitemaps say of each page.
	HasStore    bool         // Pages start in the StoreQueue, so saved ones do not wait for their host.
	Parks       bool         // The frontier outlives the run, so it is worth parking a task.
	Hooks       hook.Hooks
}

// A Router makes the tasks of one crawl. Its verdicts depend on its rules, and on a
// little that it remembers of the run. All visits share it, and it is safe for concurrent use.
type Router struct {
	rules      Rules
	history    *history
	variants   *variants   // It is nil if there is no limit on variants.
	unfollowed *unfollowed // It is nil if there is no depth limit.
}

// NewRouter returns a Router that follows rules.
func NewRouter(rules Rules) *Router {
	r := &Router{rules: rules, history: newHistory()}
	if rules.MaxVariants > 0 {
		r.variants = newVariants(rules.MaxVariants)
	}
	if rules.MaxDepth != NoLimit {
		r.unfollowed = newUnfollowed()
	}
	return r
}

// Open returns the Goal of a task, which may come from an earlier run.
func (r *Router) Open(task frontier.Task) (Goal, error) {
	if r.unfollowed != nil {
		r.unfollowed.note([]frontier.Task{task}, nil)
	}
	g, err := decodeGoal(task)
	if g.Path.Asset && g.Action == Fetch {
		r.history.noteShown(g.URL)
	}
	return g, err
}

// Unfollowed counts the URLs that only the depth limit has kept out so far.
func (r *Router) Unfollowed() int {
	if r.unfollowed == nil {
		return 0
	}
	return r.unfollowed.count()
}
