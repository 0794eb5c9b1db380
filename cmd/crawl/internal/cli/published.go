package cli

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/crawler/crawler/internal/fsget"
)

// maxOutsideLinks is enough links to tell where a folder is published.
const maxOutsideLinks = 10_000

// outsideLinks gathers the links that leave a lone folder. A site generator may write
// every link with the site's own address, and the crawl would then end after one page.
// It is safe for concurrent use, and a nil *outsideLinks gathers nothing.
type outsideLinks struct {
	folder fsget.Folder

	mu   sync.Mutex
	urls map[string]bool
}

func newOutsideLinks(t *targets) *outsideLinks {
	if len(t.local) != 1 || t.hasURL {
		return nil
	}
	return &outsideLinks{folder: t.local[0].Folder, urls: map[string]bool{}}
}

func (o *outsideLinks) add(link string) {
	if o == nil || o.folder.Holds(link) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.urls) < maxOutsideLinks {
		o.urls[link] = true
	}
}

// advice returns the line to print if --base-url would have helped, or "".
func (o *outsideLinks) advice() string {
	if o == nil {
		return ""
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if base := o.folder.GuessBase(slices.Collect(maps.Keys(o.urls))); base != "" {
		return baseAdvice(base)
	}
	return ""
}

func baseAdvice(base string) string {
	return fmt.Sprintf("crawl: links to %s seem to name this folder's files; if it is published there, add --base-url %s", base, shellWord(base))
}
