package route

import (
	"slices"

	"github.com/crawler/crawler/frontier"
)

// Tasks returns the tasks that edges lead to from a task at depth.
func (r *Router) Tasks(edges Edges, depth int) []frontier.Task {
	if len(edges.List) == 0 {
		return nil
	}
	var (
		tasks   = make([]frontier.Task, 0, len(edges.List))
		tooDeep []string
		trail   = edges.Trail
		data    []byte // This is trail, encoded. Most of a page's links share it.
	)
	for _, edge := range edges.List {
		if depth == assetOnly && edge.Cost.needsPage() {
			continue
		}
		if edge.Cost == Deeper && depth >= r.rules.MaxDepth {
			tooDeep = append(tooDeep, edge.key(&trail))
			continue
		}

		// The frontier schedules by taskDepth, and users see pathDepth.
		taskDepth := depth
		pathDepth := depth
		switch {
		case depth == assetOnly:
			pathDepth = edges.Trail.Path.Depth
		case edge.Cost == Deeper:
			taskDepth = depth + 1
			pathDepth = depth + 1
		case edge.Cost != SameDepth:
			taskDepth = assetOnly
		}
		if changed := trail.follow(edge, pathDepth); changed || data == nil {
			data = trail.encode()
		}
		tasks = append(tasks, frontier.Task{Key: edge.key(&trail), Host: r.firstHost(edge), Depth: taskDepth, Data: data, Urgent: edge.Urgent})

		if edge.Asset && edge.Action == Fetch {
			if again, ok := r.revisitAsAsset(edge.URL); ok {
				tasks = append(tasks, frontier.Task{Key: again.key(&trail), Host: r.firstHost(again), Depth: assetOnly, Data: data})
			}
		}
	}
	if r.unfollowed != nil {
		r.unfollowed.note(tasks, tooDeep)
	}
	return urgentFirst(tasks)
}

// follow puts into t what is particular to one edge, and reports whether that changed it.
func (t *Trail) follow(edge Edge, depth int) (changed bool) {
	oldPath := t.Path
	oldSend := t.Send
	t.Path.Depth = depth
	t.Path.Data = edge.Data
	t.Path.Asset = edge.Asset
	t.Path.Urgent = edge.Urgent
	t.Send = Payload{}
	if edge.Payload != nil {
		t.Send = *edge.Payload
	}
	return t.Path != oldPath || t.Send != oldSend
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

// firstHost returns the queue in which the task of e starts.
func (r *Router) firstHost(e Edge) string {
	switch {
	case e.Action == OutOfScope || e.Action == Trapped:
		return noRequest
	case e.Action == Fetch && r.rules.HasStore && !e.Urgent:
		// On a miss it moves to the back of its host's queue, which would not do for an urgent task.
		return StoreQueue
	}
	return Host(e.URL)
}

// memo returns edges in their stored form, if a shorter path to their task could
// change which of them are followed.
func (r *Router) memo(edges Edges, depth int) []byte {
	depthMatters := r.rules.MaxDepth != NoLimit || depth == assetOnly
	if !depthMatters || depth == 0 {
		return nil
	}
	// A memo has no room for a login's round, so a login in it would be sent a second time.
	if slices.ContainsFunc(edges.List, hasRound) {
		edges.List = slices.DeleteFunc(slices.Clone(edges.List), hasRound)
	}
	if len(edges.List) == 0 {
		return nil
	}
	return edges.encode()
}
