package route

import (
	"crypto/rand"
	"fmt"
	"iter"
	"slices"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/weburl"
)

// seedsInBatch keeps each Push small, since a stored frontier holds all of one in memory.
const seedsInBatch = 1000

// SeedBatches yields the tasks of start, and then those of the seeds that are only URLs.
// With withSettings, the first batch also has the task for a stored frontier's settings.
func (r *Router) SeedBatches(start []Edge, withSettings bool) iter.Seq[[]frontier.Task] {
	return func(yield func([]frontier.Task) bool) {
		var settings []frontier.Task
		if withSettings {
			settings = append(settings, r.settings())
		}
		for edges := range slices.Chunk(start, seedsInBatch) {
			if !yield(append(r.SeedTasks(edges...), settings...)) {
				return
			}
			settings = nil
		}
		for urls := range slices.Chunk(r.rules.Seeds.URLs, seedsInBatch) {
			if !yield(append(r.Tasks(r.FromSeeds(urls), 0), settings...)) {
				return
			}
			settings = nil
		}
		if settings != nil { // All the seeds are to come later.
			yield(settings)
		}
	}
}

// SeedTasks returns the tasks for seeds that may have more than a URL.
func (r *Router) SeedTasks(seeds ...Edge) []frontier.Task { return r.Tasks(r.fromSeedEdges(seeds), 0) }

// settings returns the task that ties a stored frontier to this depth limit,
// because its memos would be wrong under another.
func (r *Router) settings() frontier.Task {
	settings := "no depth limit"
	if r.rules.MaxDepth != NoLimit {
		settings = fmt.Sprintf("depth limit %d", r.rules.MaxDepth)
	}
	return frontier.Task{Key: frontier.SettingsKey, Data: []byte(settings + r.rules.Hooks.Settings)}
}

// FromSeeds returns the edges that start a crawl.
func (r *Router) FromSeeds(urls []string) Edges {
	list := make([]Edge, len(urls))
	for i, url := range urls {
		list[i] = Edge{Action: Fetch, URL: url}
	}
	return r.fromSeedEdges(list)
}

func (r *Router) fromSeedEdges(seeds []Edge) Edges {
	edges := Edges{List: seeds}
	for i, seed := range seeds {
		edges.List[i].Cost = SameDepth
		if r.rules.Sitemaps {
			edges.List = append(edges.List, findSitemapsOf(seed.URL))
		}
	}
	return edges
}

// FromPushed takes a task that a user pushed to the frontier as a plain URL. If
// the URL is spelled as the crawl spells it, FromPushed returns it as a seed's
// Goal. If not, it returns the edge to a task for the right spelling.
func (r *Router) FromPushed(g Goal) (Goal, Edges, error) {
	url, _, err := weburl.ParseSeed(g.URL)
	if err != nil {
		return Goal{URL: weburl.Redact(g.URL)}, Edges{}, err
	}
	url = r.rules.Normalize.Apply(url)
	if url != g.URL {
		return g, r.FromSeeds([]string{url}), nil
	}
	return Goal{Action: Fetch, URL: url, Trail: Trail{Tries: Tries{CheckStore: true}}}, Edges{}, nil
}

// BadSeedTask returns a task that reports a seed. Its key has a random part, so that
// each bad seed has an event. The text of the cause goes in the trail's From.
func BadSeedTask(seed, data string, cause error) frontier.Task {
	trail := Trail{Path: Path{From: cause.Error(), Data: data}}
	return frontier.Task{Key: string(BadSeed) + rand.Text() + " " + seed, Host: noRequest, Data: trail.encode()}
}
