package route

import (
	"fmt"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// AssetDepth is the depth of a URL that pages need but none links to. It is
	// past every limit, so its own links are not followed; should a link to it
	// turn up, that is a shorter path like any other.
	AssetDepth = frontier.MaxDepth
	// NoLimit is the depth limit that no crawl reaches.
	NoLimit = AssetDepth - 1
)

// A Router makes the tasks of one crawl. It is safe for concurrent use.
type Router struct {
	limit    int
	viaStore bool
	cut      *cutLinks // nil with no limit
}

// NewRouter returns a Router for a depth limit. With viaStore, pages start on
// the unpaced host "", so that saved ones replay without waiting for their host.
func NewRouter(limit int, viaStore bool) *Router {
	r := &Router{limit: limit, viaStore: viaStore}
	if limit != NoLimit {
		r.cut = newCutLinks()
	}
	return r
}

// Settings returns the task that ties a stored frontier to this depth limit.
// Memos and unfollowed links make sense under no other.
func (r *Router) Settings() frontier.Task {
	settings := "no depth limit"
	if r.limit != NoLimit {
		settings = fmt.Sprintf("depth limit %d", r.limit)
	}
	return frontier.Task{Key: frontier.SettingsKey, Data: []byte(settings)}
}

// Follow returns the tasks that edges lead to from a task at depth, and a memo
// of the edges if a shorter path to that task could change the answer.
func (r *Router) Follow(edges Edges, depth int) (tasks []frontier.Task, memo []byte) {
	if len(edges.List) > 0 && depth > 0 && (r.limit != NoLimit || depth == AssetDepth) {
		memo = edges.encode()
	}
	return r.tasks(edges, depth), memo
}

// Expand is Follow for the edges in a memo.
func (r *Router) Expand(memo []byte, depth int) ([]frontier.Task, error) {
	edges, err := decodeEdges(memo)
	if err != nil {
		return nil, err
	}
	return r.tasks(edges, depth), nil
}

func (r *Router) tasks(edges Edges, depth int) []frontier.Task {
	var (
		tasks = make([]frontier.Task, 0, len(edges.List))
		cut   []string
		trail = edges.Trail
		data  []byte // trail, encoded; most siblings share it
	)
	for _, edge := range edges.List {
		to, along := depth, depth
		switch {
		case depth == AssetDepth && (edge.Cost == Link || edge.Cost == PageAsset):
			continue
		case depth == AssetDepth:
			along = edges.Trail.Depth
		case edge.Cost == Link && depth >= r.limit:
			cut = append(cut, edge.URL)
			continue
		case edge.Cost == Link:
			to, along = depth+1, depth+1
		case edge.Cost != Free:
			to = AssetDepth
		}
		if data == nil || trail.Depth != along || trail.Data != edge.Data || trail.Asset != edge.Asset {
			trail.Depth, trail.Data, trail.Asset = along, edge.Data, edge.Asset
			data = trail.Encode()
		}
		tasks = append(tasks, frontier.Task{Key: string(edge.Kind) + edge.URL, Host: r.firstHost(edge), Depth: to, Data: data})
	}
	if r.cut != nil {
		r.cut.note(tasks, cut)
	}
	return tasks
}

func (r *Router) firstHost(e Edge) string {
	if e.Kind == Refused || e.Kind == Page && r.viaStore {
		return ""
	}
	return Host(e.URL)
}

// Host returns the host that paces requests for url. Local files have none.
func Host(url string) string {
	if weburl.IsFile(url) {
		return ""
	}
	return weburl.Host(url)
}

// Took notes that the crawl has a task, which may come from an earlier run.
func (r *Router) Took(t frontier.Task) {
	if r.cut != nil {
		r.cut.note([]frontier.Task{t}, nil)
	}
}

// Unfollowed counts the URLs that only the depth limit has kept out so far.
func (r *Router) Unfollowed() int {
	if r.cut == nil {
		return 0
	}
	return r.cut.count()
}
