package links

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// This file says where HTML names URLs.

// InAttr returns the value of one of t's attributes as a passage. If that attribute
// names no URL, it returns the zero Passage.
func (t *Tag) InAttr(a *Attr) Passage {
	syntax, kind := t.roleOf(a)
	if syntax == None {
		return Passage{}
	}
	return Passage{a.Value(), syntax, kind}
}

// InText returns t.Text as a passage. If such an element's text names no URL, it
// returns the zero Passage.
func (t *Tag) InText() Passage {
	switch {
	case t.Name == atom.Style:
		return Passage{t.Text, CSS, Asset}
	case t.Name != atom.Script:
		return Passage{}
	case t.ScriptType() == "module":
		return Passage{t.Text, JavaScript, Module}
	case t.ScriptType() == "importmap":
		return Passage{t.Text, ImportMap, Module}
	}
	return Passage{}
}

// ScriptType returns the type of a script element, in lower case.
func (t *Tag) ScriptType() string { return strings.ToLower(strings.Trim(t.Get("type"), htmlSpace)) }

// roleOf says how an attribute names URLs, and of what kind.
func (t *Tag) roleOf(a *Attr) (Syntax, Kind) {
	switch string(a.Key) {
	case "href", "xlink:href":
		switch t.Name {
		case atom.A, atom.Area:
			return Single, Link
		case atom.Base:
			return Single, BaseURL
		case atom.Link:
			return Single, t.kindOfLink()
		case atom.Script:
			return Single, t.kindOfScript()
		case atom.Image:
			return Single, Asset
		}
	case "src":
		switch t.Name {
		case atom.Iframe, atom.Frame:
			return Single, Frame
		case atom.Script:
			return Single, t.kindOfScript()
		case atom.Embed:
			return Single, Embedded
		case atom.Img, atom.Image, atom.Source, atom.Video, atom.Audio, atom.Track, atom.Input:
			return Single, Asset
		}
	case "srcset", "imagesrcset":
		if t.is(atom.Img, atom.Source, atom.Link) {
			return Srcset, Asset
		}
	case "style", "fill", "stroke", "filter", "mask", "clip-path": // SVG has CSS values in the others.
		if mayNameFile(a.Value()) {
			return CSS, Asset
		}
	case "poster":
		if t.is(atom.Video) {
			return Single, Asset
		}
	case "background":
		if t.is(atom.Body, atom.Table, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th) {
			return Single, Asset
		}
	case "data":
		if t.is(atom.Object) {
			return Single, Embedded
		}
	case "srcdoc":
		if t.is(atom.Iframe) {
			return Srcdoc, Asset
		}
	case "cite":
		if t.is(atom.Blockquote, atom.Q, atom.Ins, atom.Del) {
			return Single, Related
		}
	case "longdesc":
		if t.is(atom.Img, atom.Iframe, atom.Frame) {
			return Single, Related
		}
	case "action":
		if t.is(atom.Form) {
			return Single, Service
		}
	case "formaction":
		return Single, Service
	case "content":
		if t.is(atom.Meta) {
			return t.roleOfContent()
		}
	default:
		if bytes.HasPrefix(a.Key, []byte("data-")) {
			return t.lazySyntax(a), Asset
		}
	}
	return None, 0
}

func (t *Tag) is(names ...atom.Atom) bool { return slices.Contains(names, t.Name) }

// mayNameFile saves starting a lexer for each of the many styles that only set a colour.
func mayNameFile(style []byte) bool {
	return bytes.Count(style, []byte("(")) > bytes.Count(style, []byte("rgb("))
}

func (t *Tag) kindOfScript() Kind {
	if t.ScriptType() == "module" {
		return Module
	}
	return Asset
}

// relOfService matches the rel of a link element that names a host, a vocabulary or an endpoint.
var relOfService = regexp.MustCompile(`\b(preconnect|dns-prefetch|profile|schema\.|pingback|webmention|hub|micro[ps]ub|openid|\w+_endpoint)`)

func (t *Tag) kindOfLink() Kind {
	rel := strings.ToLower(t.Get("rel"))
	kind := Related
	for word := range strings.FieldsFuncSeq(rel, isSeparator) {
		switch word {
		case "manifest":
			return Manifest
		case "modulepreload":
			return Module
		case "preload":
			if strings.EqualFold(t.Get("as"), "script") {
				return Module // A later page may load it as one.
			}
			kind = Asset
		case "stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon":
			kind = Asset
		}
	}
	if kind == Related && relOfService.MatchString(rel) {
		return Service
	}
	return kind
}

// holdsURL reports whether a meta element with this name, of Open Graph, Twitter or a citation, holds a URL.
func holdsURL(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case "og:url", "twitter:image", "twitter:image:src",
		"og:image", "og:image:url", "og:image:secure_url",
		"og:video", "og:video:url", "og:video:secure_url",
		"og:audio", "og:audio:url", "og:audio:secure_url":
		return true
	}
	cited, isCitation := strings.CutPrefix(name, "citation_")
	return isCitation && strings.HasSuffix(cited, "_url")
}

// roleOfContent is roleOf for the content of a meta element.
func (t *Tag) roleOfContent() (Syntax, Kind) {
	switch {
	case strings.EqualFold(t.Get("http-equiv"), "refresh"):
		return RefreshValue, Refresh
	case holdsURL(t.Get("property")), holdsURL(t.Get("name")):
		return Single, Metadata
	}
	return None, 0
}
