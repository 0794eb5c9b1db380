package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The crawler keeps its notes on a stored page as headers, because every Store
// keeps those. They are taken off again before the page is delivered.
const (
	// MarkHeader holds a Mark.
	MarkHeader = "Crawler-Mark"
	varyHeader = "Crawler-Vary"
	tagHeader  = "Crawler-Tag"
)

// A Mark says that a stored page is not simply a good copy. The zero value says that it is.
type Mark struct {
	// A page is stored before its handlers run. Until they have finished, it is
	// marked with the change that they have yet to hear of.
	New, Changed bool

	// Gone says that the site has since answered 404 or 410.
	Gone bool

	// Rejected marks an empty entry that stands in place of a page that a handler
	// rejected. It is for a store that cannot delete.
	Rejected bool
}

// AddNotes replaces the notes in the header of the page at url. vary is the
// response's Vary header, and request returns the header that asked for it.
func AddNotes(header http.Header, mark Mark, url string, vary []string, request func() (http.Header, error)) {
	header.Del(MarkHeader)
	header.Del(varyHeader)
	if mark.New {
		header.Add(MarkHeader, "new")
	}
	if mark.Changed {
		header.Add(MarkHeader, "changed")
	}
	if mark.Gone {
		header.Add(MarkHeader, "gone")
	}
	if mark.Rejected {
		header.Add(MarkHeader, "rejected")
	}
	if names := varyNames(vary); names != nil {
		header[varyHeader] = append([]string{fingerprint(url, names, request)}, names...)
	}
}

// TakeNotes removes the notes from the header of the stored page at url. It reports
// whether the page suits the request that the crawl would make for it now.
func TakeNotes(header http.Header, url string, request func() (http.Header, error)) (_ Mark, suits bool) {
	words := header[MarkHeader]
	vary := header[varyHeader] // A fingerprint, and then the names of the headers that it covers.
	header.Del(MarkHeader)
	header.Del(varyHeader)
	mark := Mark{
		New:      slices.Contains(words, "new"),
		Changed:  slices.Contains(words, "changed"),
		Gone:     slices.Contains(words, "gone"),
		Rejected: slices.Contains(words, "rejected"),
	}
	return mark, len(vary) == 0 || vary[0] == fingerprint(url, vary[1:], request)
}

// A Tag says how a page was fetched, such as by a browser. It is "" if nobody has said.
type Tag string

// NewTag returns the Tag with this name, in a form that any header can hold.
func NewTag(name string) Tag { return Tag(url.PathEscape(name)) }

// Accepts reports whether a crawl with the tag t may use a copy with the tag stored.
func (t Tag) Accepts(stored Tag) bool { return t == "" || stored == "" || t == stored }

// AddTag replaces the Tag in the header of a page that is about to be stored.
func AddTag(header http.Header, tag Tag) {
	header.Del(tagHeader)
	if tag != "" {
		header.Set(tagHeader, string(tag))
	}
}

// TakeTag removes the Tag from the header of a stored page, and returns it.
func TakeTag(header http.Header) Tag {
	tag := Tag(header.Get(tagHeader))
	header.Del(tagHeader)
	return tag
}

// varyNames returns the request headers that a response depends on. Bodies are
// stored decoded, so Accept-Encoding makes no difference.
func varyNames(vary []string) (names []string) {
	for _, value := range vary {
		for name := range strings.SplitSeq(value, ",") {
			name = http.CanonicalHeaderKey(strings.TrimSpace(name))
			if name != "" && name != "*" && name != "Accept-Encoding" {
				names = append(names, name)
			}
		}
	}
	return names
}

// fingerprint stands for the values of some headers, which may be secret.
func fingerprint(url string, names []string, getRequest func() (http.Header, error)) string {
	request, err := getRequest()
	if err != nil { // This matches nothing. So the page is requested, and the error is reported then.
		return rand.Text()
	}
	text := []byte(url)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		text = fmt.Appendf(text, "%q", request[name])
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}
