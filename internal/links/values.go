package links

import (
	"bytes"
	"net/http"
)

// This file reads the attributes whose value is more than one URL.

// srcsetRefs returns the references of a srcset such as "a.png 1x, b,c.png 2x".
func srcsetRefs(srcset []byte) (refs []Ref) {
	rest := srcset
	for {
		rest = bytes.TrimLeft(rest, htmlSpace+",")
		if len(rest) == 0 {
			return refs
		}
		url := bytes.TrimRight(rest[:until(rest, 0, space)], ",")
		start := len(srcset) - len(rest)
		refs = append(refs, Ref{url, Asset, start, start + len(url)})
		_, rest, _ = bytes.Cut(rest[len(url):], []byte(",")) // Skip the size, such as "2x".
	}
}

// InRefreshHeader returns the Refresh header of an HTML page as a passage.
func InRefreshHeader(h http.Header) Passage {
	return Passage{[]byte(h.Get("Refresh")), RefreshValue, Refresh}
}

// refreshRefs returns the reference, if there is one, in a refresh such as
// "5; url=/next". It reads that as the HTML standard does.
func refreshRefs(value []byte) []Ref {
	fromDelay := bytes.TrimLeft(value, htmlSpace)
	rest := bytes.TrimLeft(fromDelay, "0123456789.")
	hasDelay := len(rest) < len(fromDelay)
	if !hasDelay || !startsWithAny(rest, ";,"+htmlSpace) {
		return nil
	}
	start := len(value) - len(rest)

	rest = bytes.TrimLeft(rest, htmlSpace)
	if startsWithAny(rest, ";,") {
		rest = bytes.TrimLeft(rest[1:], htmlSpace)
	}
	key, url, hasKey := bytes.Cut(rest, []byte("="))
	if hasKey && bytes.EqualFold(bytes.TrimRight(key, htmlSpace), []byte("url")) {
		rest = bytes.TrimLeft(url, htmlSpace)
	}
	if startsWithAny(rest, `"'`) {
		rest, _, _ = bytes.Cut(rest[1:], rest[:1])
	}
	return []Ref{{rest, Refresh, start, len(value)}}
}

func startsWithAny(b []byte, chars string) bool { return len(b) > 0 && bytes.ContainsAny(b[:1], chars) }

// srcdocRefs returns the assets of a frame whose document is written in an attribute.
// It passes over a srcdoc within that, which bounds the work.
func srcdocRefs(document []byte) (refs []Ref) {
	for tag := range Tags(Source{Text: document}) {
		if tag.InTemplate {
			continue
		}
		passages := []Passage{tag.InText()}
		for i := range tag.Attrs {
			passages = append(passages, tag.InAttr(&tag.Attrs[i]))
		}
		for _, p := range passages {
			if !p.Kind.IsAsset() || p.Syntax == Srcdoc {
				continue
			}
			for ref := range p.Refs() {
				refs = append(refs, Ref{ref.URL, ref.Kind, tag.Start, tag.End})
			}
		}
	}
	return refs
}
