// Package seeds holds the URLs that the user gave. The user trusts their hosts, so
// only those may be private, and only those get the user's headers and credentials.
package seeds

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// A Set is a crawl's seeds. It does not change once parsed.
type Set struct {
	URLs      []string // They are canonical, and in the order given.
	byOrigin  map[string][]string
	all       map[string]bool
	addresses map[string]bool          // The hosts that may be private, as "name:port" or "name".
	users     map[string]*url.Userinfo // The key is an origin.
}

// Parse returns the set of seeds, or an error that names the first bad one.
// privateHosts are more hosts that may be private, as [ParseHost] gives them.
func Parse(seeds []string, normalize weburl.Normalizer, privateHosts []string) (*Set, error) {
	s := &Set{byOrigin: map[string][]string{}, all: map[string]bool{}, addresses: map[string]bool{}, users: map[string]*url.Userinfo{}}
	for _, host := range privateHosts {
		s.addresses[host] = true
	}
	for _, seed := range seeds {
		u, user, err := weburl.ParseSeed(seed)
		if err != nil {
			return nil, err
		}
		u = normalize.Apply(u)
		origin := weburl.Origin(u)
		if user != nil {
			s.users[origin] = user
		}
		if s.all[u] {
			continue
		}
		s.URLs, s.all[u] = append(s.URLs, u), true
		s.byOrigin[origin] = append(s.byOrigin[origin], u)
		if !weburl.IsFile(u) {
			s.addresses[weburl.Address(u)] = true
			// A site on port 80 often moves its visitors to https, on port 443.
			s.addresses[weburl.Address("https://"+weburl.Host(u)+"/")] = true
		}
	}
	return s, nil
}

// ParseUntrusted returns the canonical spelling of a seed that may come from a
// stranger. Such a seed joins no Set, and so gains nothing by being a seed.
func ParseUntrusted(seed string, normalize weburl.Normalizer, allowFiles bool) (string, error) {
	u, user, err := weburl.ParseSeed(seed)
	switch {
	case err != nil:
		return "", err
	case user != nil:
		return "", errors.New("a seed from WithSeeds cannot have a user name or password")
	case weburl.IsFile(u) && !allowFiles:
		return "", errors.New("a seed from WithSeeds can be a local file only if the fetcher is an FSFetcher")
	}
	return normalize.Apply(u), nil
}

// ParseHost returns the canonical spelling of a host name or address, with or
// without a port.
func ParseHost(host string) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Is6() {
		host = "[" + host + "]"
	}
	u, _, err := weburl.ParseSeed("http://" + host)
	if err != nil || strings.ContainsAny(host, "/@?#*") {
		return "", fmt.Errorf("%q is not a host name or address, with or without a port", weburl.Redact(host))
	}
	if hasPort := strings.LastIndexByte(host, ':') > strings.LastIndexByte(host, ']'); hasPort {
		return weburl.Address(u), nil
	}
	return weburl.Host(u), nil
}

// MayBePrivate reports whether the user has named the host of u.
func (s *Set) MayBePrivate(u string) bool {
	address := weburl.Address(u)
	return s.addresses[address] || s.addresses[address[:strings.LastIndexByte(address, ':')]]
}

// Has reports whether u is a seed.
func (s *Set) Has(u string) bool { return s.all[u] }

// At returns the seeds that share u's origin.
func (s *Set) At(u string) []string { return s.byOrigin[weburl.Origin(u)] }

// A Header is one of the user's own request headers.
type Header struct{ Name, Value string }

// Trusts reports whether u has a seed's origin, or is its upgrade to https.
func (s *Set) Trusts(u string) bool { return s.trustedOrigin(u) != "" }

func (s *Set) trustedOrigin(u string) string {
	origin := weburl.Origin(u)
	if s.byOrigin[origin] == nil {
		origin = strings.Replace(origin, "https:", "http:", 1)
	}
	if s.byOrigin[origin] == nil {
		return ""
	}
	return origin
}

// Authorize adds the user's headers and a seed's credentials to the header of a
// request for u, if the set trusts u.
func (s *Set) Authorize(header http.Header, own []Header, u string) {
	origin := s.trustedOrigin(u)
	if origin == "" {
		return
	}
	if user := s.users[origin]; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
	}
	for _, h := range own { // The user's values replace the crawler's.
		header.Del(h.Name)
	}
	for _, h := range own {
		header.Add(h.Name, h.Value)
	}
}
