package links

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// A Syntax is the way an attribute's value names assets.
type Syntax int

// The syntaxes.
const (
	None   Syntax = iota
	Single        // The value is one reference.
	Srcset        // See SrcsetRefs.
	Style         // See CSSRefs.
)

// AssetSyntax tells how an attribute of an element names what the page needs
// to display. rel is the element's rel attribute.
func AssetSyntax(element atom.Atom, attr, rel string) Syntax {
	single := false
	switch {
	case slices.Contains(lazySources, attr):
		single = element == atom.Img || element == atom.Source || element == atom.Video || element == atom.Audio
	case slices.Contains(lazySrcsets, attr):
		attr = "srcset"
	}
	switch attr {
	case "style", "fill", "stroke", "filter", "mask", "clip-path": // SVG has CSS values in the others.
		return Style
	case "srcset", "imagesrcset":
		if element == atom.Img || element == atom.Source || element == atom.Link {
			return Srcset
		}
	case "src":
		switch element {
		case atom.Img, atom.Image, atom.Script, atom.Source, atom.Video, atom.Audio, atom.Track, atom.Embed, atom.Input:
			single = true
		}
	case "href", "xlink:href":
		single = element == atom.Image || element == atom.Script || element == atom.Link && loadsAsset(rel)
	case "poster", "data-poster":
		single = element == atom.Video
	case "data":
		single = element == atom.Object
	case "background":
		switch element {
		case atom.Body, atom.Table, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th:
			single = true
		}
	}
	if single {
		return Single
	}
	return None
}

func loadsAsset(rel string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(rel), isSeparator) {
		switch word {
		case "stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon", "preload", "modulepreload", "manifest":
			return true
		}
	}
	return false
}

func (c *collector) addAssets(t *tag) {
	if t.name == atom.Script {
		c.scriptType = strings.ToLower(strings.Trim(t.text("type"), htmlSpace))
	}
	if t.name == atom.Iframe && !c.inSrcdoc {
		c.addSrcdoc(t)
	}
	element, rel := t.name, t.text("rel")
	if t.likeImage {
		element = atom.Image
	}
	done := map[string]bool{} // Of a repeated attribute, only the first counts.
	for _, a := range t.attrs {
		if done[string(a.key)] {
			continue
		}
		done[string(a.key)] = true
		if bytes.HasPrefix(a.key, []byte("data-")) && isPattern(string(a.value)) {
			continue // A script fills in a pattern such as "a_{width}.png".
		}
		switch AssetSyntax(element, string(a.key), rel) {
		case Single:
			c.addAsset(string(a.value))
		case Srcset:
			for ref := range SrcsetRefs(string(a.value)) {
				c.addAsset(ref.URL)
			}
		case Style:
			c.addCSS(a.value)
		}
	}
}

// isLikeImage reports whether this is an SVG element that names a file as <image>
// does. These have no atom.
func isLikeImage(name []byte) bool {
	return bytes.EqualFold(name, []byte("use")) || bytes.EqualFold(name, []byte("feimage"))
}

// addSrcdoc adds the assets of a frame whose document is written in an attribute.
func (c *collector) addSrcdoc(t *tag) {
	document, ok := t.get("srcdoc")
	if !ok {
		return
	}
	frame := newCollector(Source{}, c.Options)
	defer frame.release()
	frame.inSrcdoc = true
	tokenize(document, frame)
	for _, ref := range frame.refs {
		if ref.Asset {
			c.addAsset(ref.URL)
		}
	}
}

func (c *collector) addCSS(css []byte) {
	for ref := range CSSRefs(css) {
		c.addAsset(ref.URL)
	}
}

func (c *collector) addAsset(ref string) {
	if ref = strings.Trim(ref, htmlSpace); !strings.HasPrefix(ref, "#") && !c.loaded[ref] && len(c.refs) <= maxRefs {
		c.loaded[ref] = true
		c.refs = append(c.refs, Target{URL: ref, Asset: true})
	}
}

// A Ref is a reference, unescaped, and the bytes of the source that spell it.
type Ref struct {
	URL        string
	Start, End int
}

// SrcsetRefs yields the references of a srcset such as "a.png 1x, b,c.png 2x".
func SrcsetRefs(srcset string) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for rest := srcset; ; {
			if rest = strings.TrimLeft(rest, htmlSpace+","); rest == "" {
				return
			}
			word := rest
			if end := strings.IndexAny(rest, htmlSpace); end >= 0 {
				word = rest[:end]
			}
			ref, start := strings.TrimRight(word, ","), len(srcset)-len(rest)
			if !yield(Ref{ref, start, start + len(ref)}) {
				return
			}
			_, rest, _ = strings.Cut(rest[len(ref):], ",") // Skip the size, such as "2x".
		}
	}
}
