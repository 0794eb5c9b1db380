package mirror

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// byteOrderMark tells a browser that a file is UTF-8. A file has no Content-Type,
// and the browser trusts this mark more than any declaration in the text.
const byteOrderMark = "\uFEFF"

var xmlEncoding = regexp.MustCompile(`^(<\?xml[^>]*?encoding\s*=\s*["'])[^"']*`)

// detach returns a body that works without its URL and its headers. Its links
// are absolute, and it states its own encoding.
func detach(page *crawler.Page, format text.Format, opts Options) ([]byte, error) {
	body := page.Body
	isOtherText := format.Kind == text.CSS || format.Kind == text.JavaScript || format.Kind == text.Plain
	switch {
	case format.Kind.IsHTML():
		body = slices.Concat([]byte(byteOrderMark), xmlEncoding.ReplaceAll(format.Decode(body), []byte("${1}utf-8")))
	case isOtherText && format.QueryEncoding() != nil: // It is in a legacy encoding.
		if decoded := format.Decode(body); !bytes.Equal(decoded, body) {
			body = slices.Concat([]byte(byteOrderMark), decoded)
		}
	}
	syntax := syntaxOf(format.Kind)
	if syntax == opaque {
		return body, nil
	}

	base := links.Base(links.Source{URL: page.URL, Format: format, Text: body})
	r := rewriter{
		link:      func(ref string, kind links.Kind) string { return absolute(base, page.URL, ref, kind) },
		noScripts: opts.NoScripts,
	}
	body = r.rewrite(syntax, body)
	return body, r.err
}

// absolute returns ref as the crawler spells it, but keeps its fragment. It does
// not change a reference that is not a web URL, or that points into the same page.
func absolute(base weburl.Base, page, ref string, kind links.Kind) string {
	target, fragment, hasFragment := strings.Cut(strings.TrimSpace(ref), "#")
	u, err := base.Resolve(ref)
	if err != nil || weburl.TooLong(u) {
		return ref
	}
	leavesByBase := kind == links.Link && u != page
	if target == "" && !leavesByBase {
		return ref
	}
	if hasFragment {
		u += "#" + fragment
	}
	return u
}
