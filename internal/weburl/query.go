package weburl

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// encodeQuery escapes the non-ASCII characters of ref's query as bytes of enc,
// as a browser does for a page in a legacy encoding. The parser's own override
// cannot be used: it re-encodes the path too, which must stay UTF-8.
func encodeQuery(ref string, enc encoding.Encoding) string {
	path, query, ok := strings.Cut(ref, "?")
	if !ok || enc == nil {
		return ref
	}
	out := []byte(path + "?")
	encoder := enc.NewEncoder()
	for _, r := range query {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		encoded, err := encoder.String(string(r))
		if err != nil || strings.HasPrefix(encoded, "&#") { // The encoding has no such character.
			out = fmt.Appendf(out, "%%26%%23%d%%3B", r)
			continue
		}
		for _, c := range []byte(encoded) {
			if c <= ' ' || c >= utf8.RuneSelf || c == '#' {
				out = fmt.Appendf(out, "%%%02X", c)
			} else {
				out = append(out, c)
			}
		}
	}
	return string(out)
}
