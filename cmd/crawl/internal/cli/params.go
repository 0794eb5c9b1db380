package cli

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// pathParam matches a parameter in a path, such as ";jsessionid=1A2B".
var pathParam = regexp.MustCompile(`;[^;/=]+=[^;/]*`)

// dropParams returns a function that removes the named parameters from a URL. The
// others keep their order and spelling, because some servers depend on both.
func dropParams(names []string) (func(*url.URL), error) {
	var patterns []string
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "=&?;,") {
			return nil, fmt.Errorf("%q is not one parameter's name, such as sid or 'utm_*'; repeat the flag for more", name)
		}
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*"))
	}
	named, err := regexp.Compile("^(?s:" + strings.Join(patterns, "|") + ")$")
	if err != nil {
		return nil, err
	}
	isNamed := func(param string) bool {
		name, _, _ := strings.Cut(param, "=")
		decoded, err := url.QueryUnescape(name)
		return named.MatchString(name) || (err == nil && named.MatchString(decoded))
	}
	return func(u *url.URL) {
		u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), isNamed), "&")
		if !strings.Contains(u.Path, ";") {
			return
		}
		escaped := pathParam.ReplaceAllStringFunc(u.EscapedPath(), func(param string) string {
			if isNamed(param[1:]) {
				return ""
			}
			return param
		})
		if path, err := url.PathUnescape(escaped); err == nil {
			u.Path = path
			u.RawPath = escaped
		}
	}, nil
}
