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
func detach(page *crawler.Page, format text.Format) ([]byte, error) {
	body := page.Body
	switch kind := format.Kind; {
	case kind.IsHTML():
		body = slices.Concat([]byte(byteOrderMark), xmlEncoding.ReplaceAll(format.Decode(body), []byte("${1}utf-8")))
	case (kind == text.CSS || kind == text.JavaScript || kind == text.Plain) && format.QueryEncoding() != nil:
		if decoded := format.Decode(body); !bytes.Equal(decoded, body) {
			body = slices.Concat([]byte(byteOrderMark), decoded)
		}
	}
	syntax := syntaxOf(format.Kind)
	if syntax == opaque {
		return body, nil
	}

	base := links.Base(links.Source{URL: page.URL, Format: format, Text: body})
	r := rewriter{link: func(ref string, followed bool) string { return absolute(base, page.URL, ref, followed) }}
	body = r.rewrite(syntax, body)
	return body, r.err
}

// absolute returns ref as the crawler spells it, but keeps its fragment. It does
// not change a reference that is not a web URL, or that points into the same page.
func absolute(base weburl.Base, page, ref string, followed bool) string {
	target, fragment, hasFragment := strings.Cut(strings.TrimSpace(ref), "#")
	u, err := base.Resolve(ref)
	if err != nil || weburl.TooLong(u) || target == "" && (u == page || !followed) {
		return ref
	}
	if hasFragment {
		u += "#" + fragment
	}
	return u
}
