package linkcheck

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

var (
	errPlaceholder = uncheckedError{errors.New("it has a template's placeholder, which a script may fill in")}
	errLocalFile   = errors.New("it names a file on the author's computer")
	errSlashes     = errors.New("mistyped URL: it should start with http:// or https://, once")
)

var (
	schemePrefix = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	placeholder  = regexp.MustCompile(`\{\{.*\}\}|\{%.*%\}|\$\{.*\}|<%.*%>`)
	badWebPrefix = regexp.MustCompile(`(?i)^(https?://https?:?|https?;?|:)//`)
	hostAndPort  = regexp.MustCompile(`(?i)^(localhost|[\w-]+(\.[\w-]+)+):\d+(/|$)`)
)

// resolve returns the URL that a page's reference names, without its fragment. It
// returns "" for what is not on the web and is not a mistake, such as a mailto: link.
func resolve(ref string, base weburl.Base, page string) (string, error) {
	whole := ref // Space before a fragment is a part of the URL, so the parser gets all of it.
	ref, _, _ = strings.Cut(ref, "#")
	scheme := ""
	if strings.Contains(ref, ":") {
		scheme = strings.ToLower(strings.TrimSuffix(schemePrefix.FindString(ref), ":"))
	}
	isHTTP := scheme == "http" || scheme == "https"
	switch {
	case scheme != "" && !isHTTP:
		return "", checkScheme(scheme, ref)
	case hasPlaceholder(ref):
		return "", errPlaceholder
	case strings.Contains(ref, "//") && badWebPrefix.MatchString(ref):
		return "", errSlashes
	case isHTTP && !strings.HasPrefix(ref[len(scheme):], "://") && !strings.HasPrefix(page, scheme+":"):
		// With the page's own scheme this is a relative link, and is checked as one.
		return "", errSlashes
	}
	u, err := base.Resolve(withScheme(whole, page))
	if errors.Is(err, weburl.ErrScheme) { // The base is not on the web.
		return "", nil
	}
	return u, err
}

func hasPlaceholder(s string) bool {
	return strings.ContainsAny(s, "{<") && placeholder.MatchString(s) // The first test only saves time.
}

// withScheme makes "//host/a" an https URL if page is a local file, because it
// will be one once the page is published.
func withScheme(ref, page string) string {
	if strings.HasPrefix(ref, "//") && weburl.IsFile(page) {
		return "https:" + ref
	}
	return ref
}

// checkScheme judges a reference whose scheme is not http or https. Any program
// may have a scheme of its own, so only those that look like mistakes are errors.
func checkScheme(scheme, ref string) error {
	isJumbledHTTP := strings.Trim(scheme, "htps") == "" && strings.Contains(scheme, "h") && strings.Contains(scheme, "t")
	switch {
	case scheme == "file", len(scheme) == 1: // One letter is a Windows drive.
		return errLocalFile
	case hostAndPort.MatchString(ref):
		return errSlashes
	case scheme == "mailto":
		return nil
	case isOneSlipFrom(scheme, "mailto"):
		return fmt.Errorf("mistyped scheme %q: it should be mailto", scheme)
	case isOneSlipFrom(scheme, "http"), isOneSlipFrom(scheme, "https"), isJumbledHTTP:
		return fmt.Errorf("mistyped scheme %q: it should be http or https", scheme)
	}
	return nil
}

// isOneSlipFrom reports whether typed is word with one letter added, dropped or
// changed, or with two neighbours swapped.
func isOneSlipFrom(typed, word string) bool {
	for typed != "" && word != "" && typed[0] == word[0] {
		typed = typed[1:]
		word = word[1:]
	}
	for typed != "" && word != "" && typed[len(typed)-1] == word[len(word)-1] {
		typed = typed[:len(typed)-1]
		word = word[:len(word)-1]
	}
	// What is left is where they differ.
	if len(typed) == 2 && len(word) == 2 {
		return typed[0] == word[1] && typed[1] == word[0]
	}
	return len(typed) <= 1 && len(word) <= 1
}

// fragmentOf returns the fragment of a reference as the URL standard spells it. It
// returns "" if there is none that needs an anchor.
func fragmentOf(ref string) string {
	_, written, _ := strings.Cut(ref, "#")
	written, _, _ = strings.Cut(written, ":~:") // What follows is text for the browser to search for.
	goesNowhere := written == "" || written == "!"
	if goesNowhere || hasPlaceholder(written) {
		return ""
	}
	fragment := make([]byte, 0, len(written))
	for _, c := range []byte(written) {
		switch {
		case c == '\t' || c == '\n' || c == '\r':
		case c <= ' ' || c > '~' || c == '"' || c == '<' || c == '>' || c == '`':
			fragment = fmt.Appendf(fragment, "%%%02X", c)
		default:
			fragment = append(fragment, c)
		}
	}
	if strings.EqualFold(unescape(string(fragment)), "top") {
		return ""
	}
	return string(fragment)
}

// unescape decodes percent escapes. Unlike net/url, and like a browser, it leaves a stray "%" alone.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) {
			if code, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c = byte(code)
				i += 2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
