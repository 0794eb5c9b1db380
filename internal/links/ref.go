package links

import (
	"bytes"
	"iter"

	"github.com/crawler/crawler/internal/text"
)

// A Ref is one place where a page names a URL.
type Ref struct {
	URL  []byte // The URL as it is written, but without quotes and escapes.
	Kind Kind

	// Start and End are the bytes of the Passage's text that spell the reference.
	// Each Syntax says what they cover.
	Start, End int
}

// A Kind is what a page does with a URL.
type Kind uint8

// The kinds.
const (
	Link     Kind = iota + 1 // A reader can follow it.
	Frame                    // It is a page that is shown inside this one.
	Refresh                  // The page sends its reader there.
	Related                  // It is a page that browsers do not offer, as in cite or rel=canonical.
	Metadata                 // It describes the page to other sites, as og:image does.
	Service                  // It names a host, or expects more than a GET, as a form's action does.
	BaseURL                  // The page's other references are resolved against it.

	Asset    // The page loads it in order to be shown.
	Embedded // It is an asset that may be a page, as in an object element.
	Module   // It is an asset that may be a script with imports.
	Manifest // It is an asset that is a web app manifest.
)

// IsAsset reports whether a page loads the URLs of this kind.
func (k Kind) IsAsset() bool { return k >= Asset }

// HasAnchor reports whether a fragment in a URL of this kind names an anchor.
func (k Kind) HasAnchor() bool { return k == Link || k == Frame || k == Refresh || k == Related }

// IsRoute reports whether a fragment names a view that the page's script draws, as
// those of #/guide and #!guide do. A bare #! is only a link that goes nowhere.
func IsRoute[T string | []byte](fragment T) bool {
	if len(fragment) == 0 {
		return false
	}
	return fragment[0] == '/' || (fragment[0] == '!' && len(fragment) > 1)
}

// A Passage is a text that names URLs: an attribute's value, an element's text or a
// whole file. The zero value names none.
type Passage struct {
	Text   []byte
	Syntax Syntax
	Kind   Kind // The kind of its references, unless the syntax tells them apart.
}

// A Syntax is the way in which a passage names URLs.
type Syntax uint8

// The syntaxes, each with what the bytes of a Ref cover.
const (
	None         Syntax = iota
	Single              // The whole text is one URL.
	Srcset              // A URL in a list such as "a.png 1x, b.png 2x".
	RefreshValue        // All that follows the delay in "5; url=/next".
	CSS                 // A string or a url(), for either of which url("…") may stand.
	JavaScript          // The string of a static import, with its quotes.
	ImportMap           // A string of JSON, with its quotes.
	ManifestJSON        // A string of JSON, with its quotes.
	Srcdoc              // The tag that names an asset, in a frame's document.
)

// File returns a style sheet or a script as a passage. For any other kind of file it
// returns the zero Passage. To read HTML, use [Tags].
func File(kind text.Kind, content []byte) Passage {
	switch kind {
	case text.CSS:
		return Passage{content, CSS, Asset}
	case text.JavaScript:
		return Passage{content, JavaScript, Module}
	}
	return Passage{}
}

// Refs yields the references of p in order.
func (p Passage) Refs() iter.Seq[Ref] { return p.eachRef }

func (p Passage) eachRef(yield func(Ref) bool) {
	var refs []Ref
	switch p.Syntax {
	case None:
	case Single:
		refs = []Ref{{URL: p.Text, Kind: p.Kind, End: len(p.Text)}}
	case Srcset:
		refs = srcsetRefs(p.Text)
	case RefreshValue:
		refs = refreshRefs(p.Text)
	case CSS:
		refs = cssRefs(p.Text)
	case JavaScript:
		refs = importRefs(p.Text)
	case ImportMap:
		refs = importMapRefs(p.Text)
	case ManifestJSON:
		refs = manifestRefs(p.Text)
	case Srcdoc:
		refs = srcdocRefs(p.Text)
	}
	for _, ref := range refs {
		if ref.leadsSomewhere() && !yield(ref) {
			return
		}
	}
}

// leadsSomewhere rules out what a browser does not resolve, such as src="", or the
// url(#gradient) that names a part of the same file.
func (r Ref) leadsSomewhere() bool {
	if r.Kind == Link || r.Kind == BaseURL {
		return true
	}
	url := bytes.TrimLeft(r.URL, htmlSpace)
	if len(url) == 0 {
		return false
	}
	return url[0] != '#' || r.Kind.HasAnchor()
}
