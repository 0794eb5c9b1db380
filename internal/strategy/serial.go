package strategy

import "context"

// Serial crawls depth-first, one request at a time. Nothing is shared, so the
// seen set is a plain map, and the crawl is over when the recursion returns.
func Serial(ctx context.Context, v *Visitor, seeds []Task) error {
	seen := map[string]page{}

	var crawl func(tasks []Task) error
	crawl = func(tasks []Task) (err error) {
		for _, task := range tasks {
			var links []Task
			switch p, known := seen[task.Key]; {
			case !known:
				links, p.memo, err = v.Visit(ctx, task)
				seen[task.Key] = page{task.Depth, p.memo}
			case task.Depth < p.depth: // a shorter path: same page, more room below it
				links, err = v.Expand(ctx, p.memo, task.Depth)
				seen[task.Key] = page{task.Depth, p.memo}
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
