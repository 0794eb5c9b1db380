package prune_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// A saved URL must stay exactly if it is not gone and links lead to it. A page that
// is now forbidden leads where it did before.
func TestRandomChanges(t *testing.T) {
	const pages = 25
	for seed := range uint64(20) {
		eachStrategy(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			anyPage := func() (p page) {
				for range 1 + random.IntN(3) {
					p.Links = append(p.Links, fmt.Sprint("/", random.IntN(pages)))
				}
				return p
			}
			first, now := site{}, site{}
			for i := range pages {
				path := fmt.Sprint("/", i)
				first[path] = anyPage()
				now[path] = []page{first[path], first[path], first[path], anyPage(), {Status: 404}, {Status: 403}}[random.IntN(6)]
			}
			now["/0"] = first["/0"]
			r.fill(first, origin+"/0")
			saved := r.saved()

			stays := map[string]bool{}
			var walk func(path string, isRead bool)
			walk = func(path string, isRead bool) {
				key := fmt.Sprint(path, isRead)
				if stays[key] || !isRead && stays[fmt.Sprint(path, true)] {
					return
				}
				stays[key] = true
				switch status := now[path].Status; {
				case isRead && status == 0:
					for _, link := range now[path].Links {
						walk(link, true)
					}
				case !isRead && slices.Contains(saved, path):
					for _, link := range first[path].Links {
						walk(link, false)
					}
				}
			}
			walk("/0", true)
			for _, path := range saved {
				if stays[fmt.Sprint(path, true)] && now[path].Status == 403 {
					for _, link := range first[path].Links {
						walk(link, false)
					}
				}
			}
			want := slices.DeleteFunc(slices.Clone(saved), func(path string) bool {
				if stays[fmt.Sprint(path, true)] {
					return now[path].Status != 404
				}
				return stays[fmt.Sprint(path, false)]
			})
			removed, err := r.prune(now, []string{origin + "/0"}, crawler.WithMaxDepth(pages), crawler.WithMaxPrune(-1))
			require.NoError(r, err)
			assert.ElementsMatch(r, want, removed, "seed %d", seed)
		})
	}
}
