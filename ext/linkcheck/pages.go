package linkcheck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/weburl"
)

// maxURLBytes bounds the URLs of one page. Short references against a long base
// could otherwise multiply its size by hundreds.
const maxURLBytes = 128 << 20

// A finding is a reference whose target is known.
type finding struct {
	reference
	target   *target
	fragment string // It is "" unless it needs an anchor.
}

// handlePage records a page, and gives the crawl that page's links.
func (s *survey) handlePage(ctx context.Context, page *crawler.Page) error {
	t := s.target(page.URL)
	before := s.snapshot(page.URL)
	doc := readDocument(page, before.loadedAs, s.seed)
	usual := s.usualURL(doc)
	isInside := before.reach == inside

	// Resolving calls the user's functions, so it comes before the lock.
	var found []finding
	if isInside && usual == page.URL {
		var err error
		found, err = s.resolveAll(ctx, doc)
		if err != nil {
			return err
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	t.anchors = doc.anchors
	if doc.format.Kind.IsHTML() {
		s.settle(t, gaveHTML)
	} else {
		s.settle(t, gaveOther)
	}
	switch {
	case !isInside:
		page.Links = nil
	case usual == page.URL:
		page.Links = s.record(t, found)
	default:
		t.usual = s.targets[usual]
		page.Links = []crawler.Link{{URL: usual}}
	}
	return nil
}

// usualURL returns the one URL under which a page's references are recorded. A file
// has several, such as / and /index.html, and must not be reported once for each.
func (s *survey) usualURL(doc *document) string {
	f := s.site.folderOf(doc.url)
	if f == nil || len(doc.references) == 0 {
		return doc.url
	}
	name := f.File(doc.url)
	if name == "" {
		return doc.url
	}
	if usual := f.URL(name); s.snapshot(usual).reach == inside {
		return usual
	}
	return doc.url
}

// resolveAll finds the target of each reference that needs a check.
func (s *survey) resolveAll(ctx context.Context, doc *document) ([]finding, error) {
	base := doc.resolver()
	found := make([]finding, 0, len(doc.references))
	known := map[string]*target{} // Most references differ only in their fragment, or not at all.
	urlBytes := 0
	for _, ref := range doc.references {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		path, _, _ := strings.Cut(ref.text, "#")
		t, isKnown := known[path]
		if !isKnown {
			t = s.targetOf(ref.text, base, doc.url)
			known[path] = t
			urlBytes += base.Len() + len(path)
		}
		if urlBytes > maxURLBytes {
			return nil, &crawler.Error{Err: fmt.Errorf("%w: it has more than %d MiB of links", crawler.ErrTooLarge, maxURLBytes>>20)}
		}
		if t == nil {
			continue
		}
		f := finding{reference: ref, target: t}
		if ref.kind.HasAnchor() {
			f.fragment = fragmentOf(ref.text)
		}
		// Whether the URL itself is left out was settled without the fragment.
		if f.fragment != "" && s.opts.Exclude != nil && s.opts.Exclude(t.url+"#"+f.fragment) {
			f.fragment = ""
		}
		found = append(found, f)
	}
	return found, nil
}

// targetOf returns nil for a reference that needs no check.
func (s *survey) targetOf(ref string, base weburl.Base, page string) *target {
	u, err := resolve(ref, base, page)
	if errors.Is(err, errLocalFile) && weburl.IsFile(page) {
		u = s.site.fromDisk(ref)
		if u != "" {
			err = nil
		}
	}
	switch {
	case err != nil:
		written, _, _ := strings.Cut(ref, "#")
		return s.nonURL(written, err)
	case u == "":
		return nil
	}
	return s.target(weburl.Normalizer(s.opts.Normalize).Apply(u))
}

// record notes what a page names, and returns the links to follow. The caller holds the lock.
func (s *survey) record(page *target, found []finding) (follow []crawler.Link) {
	index := s.addPage(page)
	if page.answer == gaveHTML && !page.isRead {
		s.htmlPages++
	}
	page.isRead = true
	listed := map[crawler.Link]bool{}
	for _, f := range found {
		t := f.target
		t.namedBy = max(t.namedBy, byPage)
		t.isRooted = t.isRooted || strings.HasPrefix(f.text, "/")
		if f.kind == links.Module || f.kind == links.Manifest {
			t.loadedAs = f.kind
		}
		if f.kind == links.Refresh && page.next == nil {
			page.next = &hop{to: t}
		}
		// The report only counts the URLs on other hosts, so it needs none of their mentions.
		if t.reach == excluded || t.reach == notAsked {
			continue
		}
		if !s.isGood(t, f.fragment) {
			t.mentions = append(t.mentions, mention{index, int32(f.line), unique.Make(f.fragment)})
		}
		// The other assets lead on to more URLs, so they are links.
		link := crawler.Link{URL: t.url, Asset: f.kind == links.Asset || f.kind == links.Module}
		// A seed is in the crawl already, and no path to it can be shorter.
		if t.reach.isAsked() && t.namedBy != asSeed && !listed[link] {
			listed[link] = true
			follow = append(follow, link)
		}
	}
	return follow
}

func (s *survey) addPage(page *target) int32 {
	s.pages = append(s.pages, page.url)
	return int32(len(s.pages) - 1)
}
