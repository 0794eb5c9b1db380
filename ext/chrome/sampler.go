package chrome

import (
	"sync"

	"github.com/crawler/crawler/internal/lru"
)

const (
	samplesPerKind = 3
	samplesPerSlot = 1

	// A trusted kind is checked again when it has had this many times as many pages as
	// at its last sample. With no other sample, that is at its 10th page, its 100th, and so on.
	checkFactor = 10

	// There is room for about 100,000 traits. One that is forgotten is sampled again.
	maxSamplerBytes = 25 << 20
	recordBytes     = 128
)

type verdict int

const (
	takePlain  verdict = iota // Every trait of the page is trusted.
	checkAgain                // So it is, but the page is to test that.
	takeSample                // Some trait has had too few samples.
	mustRender                // Some trait is suspect.
)

// A record is what is known of one trait.
type record struct {
	samplesLeft int  // It is trusted once this many more samples have gained nothing.
	suspect     bool // A page with it may have needed its scripts. This is never undone.

	// These count the pages of a kind since it came to be trusted.
	pages, nextCheck int
}

func (r *record) isTrusted() bool { return r.samplesLeft == 0 && !r.suspect }

// A sampler remembers which traits go with pages that need a browser. Its methods
// take a page's traits as traitsOf returns them, with the kind first.
type sampler struct {
	trials claims[trait] // The traits for which a sample is being rendered.

	mu      sync.Mutex
	records map[trait]*record
	recent  *lru.Set[trait]
}

func newSampler() *sampler {
	s := &sampler{records: map[trait]*record{}}
	s.recent = lru.New(maxSamplerBytes, func(t trait) { delete(s.records, t) })
	return s
}

// judge says what to do with a page. For takeSample, it also says which trait wants one.
func (s *sampler) judge(traits []trait) (_ verdict, untried trait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.recordsOf(traits)
	for _, r := range records {
		if r.suspect {
			return mustRender, trait{}
		}
	}
	for i, r := range records {
		if r.samplesLeft > 0 {
			return takeSample, traits[i]
		}
	}
	kind := records[0]
	kind.pages++
	if kind.pages == kind.nextCheck {
		kind.nextCheck *= checkFactor
		return checkAgain, trait{}
	}
	return takePlain, trait{}
}

// clear notes a sample to which scripts added nothing.
func (s *sampler) clear(traits []trait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.recordsOf(traits)
	for _, r := range records {
		r.samplesLeft = max(0, r.samplesLeft-1)
	}
	kind := records[0]
	kind.nextCheck = max(kind.nextCheck, kind.pages*checkFactor)
}

// doubt notes a sample that proves nothing. In doubt we render, but trust that
// other samples have earned stays.
func (s *sampler) doubt(traits []trait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	suspectUntrusted(s.recordsOf(traits))
}

// blame notes a sample that needed its scripts. What was new about the page is the
// likely cause. If nothing was, its whole kind was trusted wrongly, and blame
// reports whether pages have been taken on that trust.
func (s *sampler) blame(traits []trait) (wasTrusted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.recordsOf(traits)
	found := suspectUntrusted(records)
	if found {
		return false
	}
	kind := records[0]
	kind.suspect = true
	return kind.pages > 0
}

// suspectUntrusted makes a suspect of each record that is not trusted.
func suspectUntrusted(records []*record) (found bool) {
	for _, r := range records {
		if !r.isTrusted() {
			r.suspect = true
			found = true
		}
	}
	return found
}

// recordsOf returns the record of each trait, and makes those that are missing.
// The caller holds s.mu.
func (s *sampler) recordsOf(traits []trait) []*record {
	records := make([]*record, len(traits))
	for i, t := range traits {
		r := s.records[t]
		if r == nil {
			r = &record{samplesLeft: samplesPerSlot}
			if i == 0 {
				r = &record{samplesLeft: samplesPerKind, nextCheck: checkFactor}
			}
			s.records[t] = r
		}
		s.recent.Add(t, recordBytes)
		records[i] = r
	}
	return records
}
