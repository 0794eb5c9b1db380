package route

import (
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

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

	urgentVisits atomic.Int64 // The visits to urgent tasks that are under way.
	logins       atomic.Int64 // The urgent payloads that have been sent.
	run          string       // It names this run, since a login does not outlast its cookies.
}

// NewRouter returns a Router that follows rules.
func NewRouter(rules Rules) *Router {
	r := &Router{rules: rules, history: newHistory(), run: rand.Text()}
	if rules.MaxVariants > 0 {
		r.variants = newVariants(rules.MaxVariants)
	}
	if rules.MaxDepth != NoLimit {
		r.unfollowed = newUnfollowed()
	}
	return r
}

// seedsInBatch keeps each Push small, since a stored frontier holds all of one in memory.
const seedsInBatch = 1000

// SeedBatches yields the tasks of the seeds that the crawl was given. With
// withSettings, the first batch also has the task for a stored frontier's settings.
func (r *Router) SeedBatches(withSettings bool) iter.Seq[[]frontier.Task] {
	return func(yield func([]frontier.Task) bool) {
		urls := r.rules.Seeds.URLs
		for start := 0; start == 0 || start < len(urls); start += seedsInBatch {
			tasks := r.Tasks(r.FromSeeds(urls[start:min(start+seedsInBatch, len(urls))]), 0)
			if start == 0 && withSettings {
				tasks = append(tasks, r.settings())
			}
			if len(tasks) > 0 && !yield(tasks) {
				return
			}
		}
	}
}

// settings returns the task that ties a stored frontier to this depth limit,
// because its memos would be wrong under another.
func (r *Router) settings() frontier.Task {
	settings := "no depth limit"
	if r.rules.MaxDepth != NoLimit {
		settings = fmt.Sprintf("depth limit %d", r.rules.MaxDepth)
	}
	return frontier.Task{Key: frontier.SettingsKey, Data: []byte(settings + r.rules.Hooks.Settings)}
}

// Tasks returns the tasks that edges lead to from a task at depth.
func (r *Router) Tasks(edges Edges, depth int) []frontier.Task {
	var (
		tasks   = make([]frontier.Task, 0, len(edges.List))
		tooDeep []string
		trail   = edges.Trail
		data    []byte // This is trail, encoded. Most of a page's links share it.
	)
	for _, edge := range edges.List {
		// The frontier schedules by taskDepth, and users see pathDepth.
		taskDepth, pathDepth := depth, depth
		switch {
		case depth == assetOnly && (edge.Cost == Deeper || edge.Cost == AssetOfPage):
			continue
		case depth == assetOnly:
			pathDepth = edges.Trail.Depth
		case edge.Cost == Deeper && depth >= r.rules.MaxDepth:
			tooDeep = append(tooDeep, edge.key(&trail))
			continue
		case edge.Cost == Deeper:
			taskDepth, pathDepth = depth+1, depth+1
		case edge.Cost != SameDepth:
			taskDepth = assetOnly
		}
		var payload Payload
		if edge.Payload != nil {
			payload = *edge.Payload
		}
		if data == nil || trail.Depth != pathDepth || trail.Data != edge.Data || trail.Asset != edge.Asset || trail.Urgent != edge.Urgent || trail.Payload != payload {
			trail.Depth, trail.Data, trail.Asset, trail.Urgent, trail.Payload = pathDepth, edge.Data, edge.Asset, edge.Urgent, payload
			data = trail.encode()
		}
		tasks = append(tasks, frontier.Task{Key: edge.key(&trail), Host: r.firstHost(edge), Depth: taskDepth, Data: data, Urgent: edge.Urgent})
		if !edge.Asset || edge.Action != Fetch {
			continue
		}
		// The asset may have been visited as a plain link. Its redirect could then not
		// leave the scope, and the trap rule applied to it.
		if end, wasRefused := r.history.noteShown(edge.URL); end != edge.URL || wasRefused {
			again := Edge{URL: end}
			if wasRefused {
				again.Action = FetchAgain
			}
			tasks = append(tasks, frontier.Task{Key: string(again.Action) + end, Host: r.firstHost(again), Depth: assetOnly, Data: data})
		}
	}
	r.unfollowed.note(tasks, tooDeep)
	return urgentFirst(tasks)
}

// urgentFirst is for Serial, which has no queue and takes a page's links in order.
func urgentFirst(tasks []frontier.Task) []frontier.Task {
	if !slices.ContainsFunc(tasks, func(t frontier.Task) bool { return t.Urgent }) {
		return tasks
	}
	var urgent, others []frontier.Task
	for _, t := range tasks {
		if t.Urgent {
			urgent = append(urgent, t)
		} else {
			others = append(others, t)
		}
	}
	return append(urgent, others...)
}

func (r *Router) firstHost(e Edge) string {
	switch {
	case e.Action == OutOfScope || e.Action == Trapped:
		return noRequest
	case e.Action == Fetch && r.rules.HasStore && !e.Urgent: // A task that changes queues goes to the back.
		return StoreQueue
	}
	return Host(e.URL)
}

// memo returns edges in their stored form, if a shorter path to their task could
// change which of them are followed.
func (r *Router) memo(edges Edges, depth int) []byte {
	if len(edges.List) > 0 && depth > 0 && (r.rules.MaxDepth != NoLimit || depth == assetOnly) {
		return edges.encode()
	}
	return nil
}

// Open returns the Goal of a task, which may come from an earlier run.
func (r *Router) Open(task frontier.Task) (Goal, error) {
	r.unfollowed.note([]frontier.Task{task}, nil)
	g, err := decodeGoal(task)
	if g.Trail.Asset && g.Action == Fetch {
		r.history.noteShown(g.URL)
	}
	return g, err
}

// Unfollowed counts the URLs that only the depth limit has kept out so far.
func (r *Router) Unfollowed() int { return r.unfollowed.count() }
