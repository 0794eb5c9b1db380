// Package seeds holds the URLs that the user gave. The user trusts their hosts, so
// only those may be private, and only those get the user's headers and credentials.
package seeds

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// A Set is a crawl's seeds. It does not change once parsed. There may be millions,
// so it keeps lists and searches one, and has no map with an entry for each.
type Set struct {
	// These are canonical, and in the order given.
	Start []string // One for each link of WithStart.
	URLs  []string // Those of Run, with no repeats.

	sorted  []string                 // Both of those.
	private map[string]bool          // More hosts that may be private, as "name:port" or "name".
	users   map[string]*url.Userinfo // The key is an origin.
}

// Parse returns the set of seeds, or an error that names the first bad one.
// privateHosts are more hosts that may be private, as [ParseHost] gives them.
func Parse(start, seeds []string, normalize weburl.Normalizer, privateHosts []string) (*Set, error) {
	s := &Set{private: map[string]bool{}, users: map[string]*url.Userinfo{}}
	for _, host := range privateHosts {
		s.private[host] = true
	}
	all := slices.Concat(start, seeds)
	for i, seed := range all {
		u, user, err := weburl.ParseSeed(seed)
		if err != nil {
			return nil, err
		}
		all[i] = normalize.Apply(u)
		if user != nil {
			s.users[weburl.Origin(all[i])] = user
		}
	}
	s.sorted = slices.Clone(all)
	slices.Sort(s.sorted)
	s.sorted = slices.Compact(s.sorted)

	s.Start = all[:len(start)]
	s.URLs = all[len(start):]
	if len(s.sorted) < len(all) {
		s.URLs = s.withoutRepeats(s.URLs)
	}
	return s, nil
}

func (s *Set) withoutRepeats(urls []string) []string {
	met := make([]bool, len(s.sorted))
	return slices.DeleteFunc(urls, func(u string) bool {
		i, _ := slices.BinarySearch(s.sorted, u)
		isRepeat := met[i]
		met[i] = true
		return isRepeat
	})
}

// Len returns the number of seeds.
func (s *Set) Len() int { return len(s.Start) + len(s.URLs) }

// All yields the seeds in the order given.
func (s *Set) All(yield func(url string) bool) {
	for _, list := range [][]string{s.Start, s.URLs} {
		for _, url := range list {
			if !yield(url) {
				return
			}
		}
	}
}

// HasHTTP reports whether any seed is an http URL, and not https.
func (s *Set) HasHTTP() bool {
	i, _ := slices.BinarySearch(s.sorted, "http://")
	return i < len(s.sorted) && strings.HasPrefix(s.sorted[i], "http://")
}

// ParseUntrusted returns the canonical spelling of a seed that may come from a
// stranger. Such a seed joins no Set, and so gains nothing by being a seed.
func ParseUntrusted(seed string, normalize weburl.Normalizer, allowFiles bool) (string, error) {
	u, user, err := weburl.ParseSeed(seed)
	switch {
	case err != nil:
		return "", cmp.Or(errors.Unwrap(err), err) // The event names the seed already.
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

// MayBePrivate reports whether the user has named the host and port of u.
func (s *Set) MayBePrivate(u string) bool {
	// A site on port 80 often moves its visitors to https, on port 443. Trusts allows that.
	if s.Trusts(u) && !weburl.IsFile(u) {
		return true
	}
	address := weburl.Address(u)
	colon := strings.LastIndexByte(address, ':')
	name := address[:colon]
	if s.private[address] || s.private[name] {
		return true
	}

	// A seed may have the same address under the other scheme. Its origin leaves out a default port.
	origins := []string{"http://" + address, "https://" + address}
	switch address[colon:] {
	case ":80":
		origins = append(origins, "http://"+name)
	case ":443":
		origins = append(origins, "http://"+name, "https://"+name)
	}
	return slices.ContainsFunc(origins, func(origin string) bool { return len(s.at(origin)) > 0 })
}

// Has reports whether u is a seed.
func (s *Set) Has(u string) bool {
	_, found := slices.BinarySearch(s.sorted, u)
	return found
}

// At returns the seeds that share u's origin. The caller must not change them.
func (s *Set) At(u string) []string { return s.at(weburl.Origin(u)) }

// at relies on a canonical URL having a slash after its origin, and on "0" coming next after "/".
func (s *Set) at(origin string) []string {
	first, _ := slices.BinarySearch(s.sorted, origin+"/")
	end, _ := slices.BinarySearch(s.sorted, origin+"0")
	return s.sorted[first:end:end]
}

// Trusts reports whether u has a seed's origin, or is its upgrade to https.
func (s *Set) Trusts(u string) bool { return s.trustedOrigin(u) != "" }

func (s *Set) trustedOrigin(u string) string {
	origin := weburl.Origin(u)
	if len(s.at(origin)) == 0 {
		origin = strings.Replace(origin, "https:", "http:", 1)
	}
	if len(s.at(origin)) == 0 {
		return ""
	}
	return origin
}

// Authorize adds a seed's user name and password to the header of a request for u, if
// the set trusts u.
func (s *Set) Authorize(header http.Header, u string) {
	if len(s.users) == 0 {
		return
	}
	if user := s.users[s.trustedOrigin(u)]; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
	}
}
