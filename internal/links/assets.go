package links

import (
	"iter"
	"strings"

	"golang.org/x/net/html/atom"
)

// A Syntax is the way an attribute's value names assets.
type Syntax int

// The syntaxes.
const (
	None   Syntax = iota
	Single        // the value is one reference
	Srcset        // see SrcsetRefs
	Style         // see CSSRefs
)

// AssetSyntax tells how an attribute of an element names what the page needs
// to display. rel is the element's rel attribute.
func AssetSyntax(element atom.Atom, attr, rel string) Syntax {
	single := false
	switch attr {
	case "style":
		return Style
	case "srcset", "imagesrcset":
		if element == atom.Img || element == atom.Source || element == atom.Link {
			return Srcset
		}
	case "src":
		switch element {
		case atom.Img, atom.Script, atom.Source, atom.Video, atom.Audio, atom.Track, atom.Embed, atom.Input:
			single = true
		}
	case "href", "xlink:href":
		single = element == atom.Image || element == atom.Link && loadsAsset(rel)
	case "poster":
		single = element == atom.Video
	case "data":
		single = element == atom.Object
	case "background":
		single = element == atom.Body || element == atom.Table || element == atom.Td || element == atom.Th
	}
	if single {
		return Single
	}
	return None
}

func loadsAsset(rel string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(rel)) {
		switch word {
		case "stylesheet", "icon", "apple-touch-icon", "mask-icon", "preload", "modulepreload", "manifest":
			return true
		}
	}
	return false
}

func (c *collector) addAssets(t *tag) {
	rel := t.text("rel")
	done := map[string]bool{} // of a repeated attribute, only the first counts
	for _, a := range t.attrs {
		if done[string(a.key)] {
			continue
		}
		done[string(a.key)] = true
		switch AssetSyntax(t.name, string(a.key), rel) {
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
			_, rest, _ = strings.Cut(rest[len(ref):], ",") // past the descriptors
		}
	}
}
