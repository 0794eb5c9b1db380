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

// byteOrderMark stands in for the Content-Type that a file lacks: a browser
// believes it over anything else.
const byteOrderMark = "\uFEFF"

var xmlEncoding = regexp.MustCompile(`^(<\?xml[^>]*?encoding\s*=\s*["'])[^"']*`)

// detach returns a body that means the same away from its URL and headers: its
// links are absolute, and its encoding is evident.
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

// absolute spells ref as the crawler does, with its fragment. It leaves alone
// what is no web URL, and what stays within the page.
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
