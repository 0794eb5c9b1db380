// Package route turns what a page links to into frontier tasks. It holds the
// rules of depth and of redirect chains, and the form in which a task's state
// and a page's remembered links are stored.
package route

import (
	"fmt"
	"strings"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// formatVersion starts a task's data and a memo, which frontiers store.
const formatVersion = 1

// A Kind is what a task does with its URL. It is the prefix of the task's key,
// so a URL can be taken up once for each kind.
type Kind string

// The kinds of task.
const (
	Page     Kind = ""
	Return   Kind = "return "   // a redirect chain has come back to the URL
	Refused  Kind = "refused "  // a redirect's target that is only to be reported
	Discover Kind = "discover " // find the sitemaps of the URL's origin
	Sitemap  Kind = "sitemap "
)

// A Trail is how the crawl came to a URL.
type Trail struct {
	Parent   string   // the linking page or sitemap
	From     string   // whose scope applies, where that is not Parent's
	Depth    int      // along this path; the frontier knows the shortest
	Chain    []string // the URLs that redirected here, first to last
	Returned bool     // Chain has come back to one of its URLs already
	Asset    bool     // a page needs it to display, so it may redirect out of scope
	Nesting  int      // sitemap indexes above this sitemap, or style sheets above this asset
	Guessed  bool     // a sitemap that nothing named, and that need not exist
	Attempts int      // requests made for the URL so far
	Data     string   // from the link
}

// A Task is a frontier task, decoded.
type Task struct {
	Kind Kind
	URL  string
	Trail
}

// Decode returns the Task of a lease.
func Decode(t frontier.Task) (Task, error) {
	kind, url := splitKey(t.Key)
	r := wire.NewReader(t.Data)
	trail, err := readTrail(r)
	if err != nil {
		return Task{}, fmt.Errorf("task %q: %w", t.Key, err)
	}
	return Task{kind, url, trail}, nil
}

// splitKey relies on a canonical URL having no space.
func splitKey(key string) (Kind, string) {
	i := strings.IndexByte(key, ' ') + 1
	return Kind(key[:i]), key[i:]
}

// Encode returns t as a task's data.
func (t *Trail) Encode() []byte {
	b := wire.AppendInt(make([]byte, 0, len(t.Parent)+len(t.Data)+16), formatVersion)
	b = wire.AppendString(b, t.Parent)
	b = wire.AppendString(b, t.From)
	b = wire.AppendInt(b, t.Depth)
	b = wire.AppendInt(b, len(t.Chain))
	for _, url := range t.Chain {
		b = wire.AppendString(b, url)
	}
	b = wire.AppendBool(b, t.Returned)
	b = wire.AppendBool(b, t.Asset)
	b = wire.AppendInt(b, t.Nesting)
	b = wire.AppendBool(b, t.Guessed)
	b = wire.AppendInt(b, t.Attempts)
	return wire.AppendString(b, t.Data)
}

func readTrail(r *wire.Reader) (Trail, error) {
	if version := r.Int(); version != formatVersion {
		return Trail{}, fmt.Errorf("its state has format %d, and this version reads %d", version, formatVersion)
	}
	t := Trail{Parent: r.Text(), From: r.Text(), Depth: r.Int()}
	for range r.Count() {
		t.Chain = append(t.Chain, r.Text())
	}
	t.Returned, t.Asset = r.Bool(), r.Bool()
	t.Nesting, t.Guessed, t.Attempts, t.Data = r.Int(), r.Bool(), r.Int(), r.Text()
	return t, r.Err()
}
