package strategy

import "context"

// Serial crawls depth-first, one request at a time. Nothing is shared, so the
// seen set is a plain map, and the crawl is over when the recursion returns.
func Serial(ctx context.Context, v *Pacer, seeds []Task) error {
	seen := map[string]entry{}

	var crawl func(tasks []Task) error
	crawl = func(tasks []Task) (err error) {
		for _, task := range tasks {
			var links []Task
			switch p, known := seen[task.Key]; {
			case !known:
				links, p.memo, err = v.Complete(ctx, task)
				seen[task.Key] = entry{task.Depth, p.memo}
			case task.Depth < p.depth: // A shorter path brings more of its links within reach.
				links, err = v.Expand(ctx, p.memo, task.Depth)
				seen[task.Key] = entry{task.Depth, p.memo}
			}
			if err != nil {
				return err
			}
			if err := crawl(links); err != nil {
				return err
			}
		}
		return nil
	}
	return crawl(seeds)
}
