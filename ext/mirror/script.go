package mirror

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// specifier matches a quoted URL or path, but not a bare name such as "react".
// It leaves out strings with escapes or "<", so what we write back needs no escaping.
const specifier = `("(?:\.{0,2}/|https?:)[^"\\<\r\n]*"|'(?:\.{0,2}/|https?:)[^'"\\<\r\n]*')`

var (
	importedSpecifier = regexp.MustCompile(`(?:import|from)\s*` + specifier)
	mappedSpecifier   = regexp.MustCompile(`:\s*` + specifier)
)

// module rewrites the static imports of a JavaScript module. The pattern also
// matches in strings and comments, so package links must confirm each match.
func (r *rewriter) module(source []byte) []byte {
	const anyURL = "http://example.invalid/" // Both sides of the comparison are resolved against it.
	imports, base, err := links.Extract(context.Background(),
		links.Source{URL: anyURL, Format: text.Format{Kind: text.JavaScript}, Text: source}, links.Options{Assets: true})
	if err != nil || len(imports) == 0 { // With an error, the crawl did not fetch the imports either.
		return source
	}
	imported := map[string]bool{}
	for _, target := range imports {
		imported[target.URL] = true
	}
	return r.specifiers(source, importedSpecifier, func(ref string) bool {
		url, err := base.Resolve(ref)
		return err == nil && imported[url]
	})
}

// importMap rewrites the modules to which an import map leads. It leaves folders alone.
func (r *rewriter) importMap(source []byte) []byte {
	return r.specifiers(source, mappedSpecifier, func(ref string) bool { return !strings.HasSuffix(ref, "/") })
}

func (r *rewriter) specifiers(source []byte, pattern *regexp.Regexp, wanted func(ref string) bool) []byte {
	var out []byte
	done := 0
	for _, match := range pattern.FindAllSubmatchIndex(source, -1) {
		start, end := match[2], match[3]
		ref := string(source[start+1 : end-1])
		if !wanted(ref) {
			continue
		}
		to := r.replace(ref, false)
		if to == ref {
			continue
		}
		if r.local && !strings.HasPrefix(to, "../") && !strings.Contains(to, "://") {
			to = "./" + to // Without this, a browser takes it for a bare name.
		}
		out = append(append(out, source[done:start]...), `"`+to+`"`...)
		done = end
	}
	return slices.Concat(out, source[done:])
}
