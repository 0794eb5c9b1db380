package linkcheck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// maxURLBytes bounds the URLs of one page. Short references against a long base
// could otherwise multiply its size by hundreds.
const maxURLBytes = 128 << 20

// A finding is a reference whose target is known.
type finding struct {
	reference
	target   *target
	fragment string
}

// handlePage records a page, and gives the crawl that page's links.
func (s *survey) handlePage(ctx context.Context, page *crawler.Page) error {
	t, was := s.target(page.URL), s.snapshot(page.URL)
	doc := readDocument(page, was.use, s.seed)
	page.Links = nil

	var found []finding
	usual := s.usualURL(page.URL, doc)
	isRead := was.reach == inside && usual == page.URL
	if isRead {
		var err error
		if found, err = s.resolveAll(ctx, doc); err != nil {
			return err
		}
	} else if was.reach == inside {
		page.Links = []crawler.Link{{URL: usual}}
	}
	anchors := doc.sortedAnchors()

	s.mu.Lock()
	defer s.mu.Unlock()
	t.isHTML, t.anchors = doc.format.Kind.IsHTML(), anchors
	s.settle(t)
	if isRead {
		page.Links = s.record(t, found)
	} else if t.reach == inside {
		t.usual = s.targets[usual]
	}
	return nil
}

// usualURL returns the one URL under which a page's references are recorded. A file
// has several, such as / and /index.html, and must not be reported once for each.
func (s *survey) usualURL(u string, doc *document) string {
	if f := s.site.folderOf(u); f != nil && len(doc.references) > 0 {
		if name := f.File(u); name != "" {
			if usual := f.URL(name); s.snapshot(usual).reach == inside {
				return usual
			}
		}
	}
	return u
}

func (s *survey) resolveAll(ctx context.Context, doc *document) ([]finding, error) {
	base, found, size := doc.resolver(), make([]finding, 0, len(doc.references)), 0
	known := map[string]*target{} // Most references differ only in their fragment, or not at all.
	for _, ref := range doc.references {
		path, _, _ := strings.Cut(ref.text, "#")
		t, seen := known[path]
		if !seen {
			t, size = s.targetOf(ref, base, doc.url), size+base.Len()+len(path)
			known[path] = t
		}
		if size > maxURLBytes {
			doc.err = fmt.Errorf("it has more than %d MiB of links", maxURLBytes>>20)
			break
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if t == nil {
			continue
		}
		f := finding{reference: ref, target: t}
		if ref.use == asLink || ref.use == asRefresh {
			f.fragment = fragmentOf(ref.text)
		}
		if f.fragment == "" || s.opts.Exclude == nil || !s.opts.Exclude(t.url+"#"+f.fragment) {
			found = append(found, f)
		}
	}
	if doc.err != nil {
		return nil, &crawler.Error{Err: fmt.Errorf("%w: %w", crawler.ErrTooLarge, doc.err)}
	}
	return found, nil
}

// targetOf returns nil for a reference that needs no check.
func (s *survey) targetOf(ref reference, base weburl.Base, page string) *target {
	u, err := ref.text, error(nil)
	if !ref.resolved {
		u, err = resolve(ref.text, base, page)
	}
	if errors.Is(err, errLocalFile) && weburl.IsFile(page) {
		if u = s.site.fromDisk(ref.text); u != "" {
			err = nil
		}
	}
	switch {
	case err != nil:
		written, _, _ := strings.Cut(ref.text, "#")
		return s.nonURL(written, err)
	case u == "":
		return nil
	}
	return s.target(weburl.Normalizer(s.opts.Normalize).Apply(u))
}

// record notes what a page names, and returns the links to follow. The caller holds the lock.
func (s *survey) record(page *target, found []finding) (follow []crawler.Link) {
	index := s.addPage(page)
	if page.isHTML && !page.isRead {
		s.html++
	}
	page.isRead = true
	listed := map[crawler.Link]bool{}
	for _, f := range found {
		t := f.target
		if t.named = true; f.use == asModule || f.use == asManifest {
			t.use = f.use
		}
		t.isRooted = t.isRooted || strings.HasPrefix(f.text, "/")
		if f.use == asRefresh && page.next == nil {
			page.next = &hop{to: t}
		}
		// The report only counts the URLs on other hosts, so it needs none of their mentions.
		if t.reach == excluded || t.reach == notAsked && !t.isNear {
			continue
		}
		if !s.isGood(t, f.fragment) {
			t.mentions = append(t.mentions, mention{index, int32(f.line), unique.Make(f.fragment)})
		}
		// A seed is in the crawl already, and no path to it can be shorter.
		link := crawler.Link{URL: t.url, Asset: f.use == asAsset || f.use == asModule}
		if t.reach <= outside && !t.isSeed && !listed[link] {
			follow, listed[link] = append(follow, link), true
		}
	}
	return follow
}

func (s *survey) addPage(page *target) int32 {
	s.pages = append(s.pages, page.url)
	return int32(len(s.pages) - 1)
}
