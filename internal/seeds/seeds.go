// Package seeds holds the URLs that the user gave. The user trusts their hosts, so
// only those may be private, and only those get the user's headers and credentials.
package seeds

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// A Set is a crawl's seeds. It does not change once parsed.
type Set struct {
	URLs      []string // They are canonical, and in the order given.
	byOrigin  map[string][]string
	addresses map[string]bool
	users     map[string]*url.Userinfo // The key is an origin.
}

// Parse returns the set of seeds, or an error that names the first bad one.
func Parse(seeds []string) (*Set, error) {
	s := &Set{byOrigin: map[string][]string{}, addresses: map[string]bool{}, users: map[string]*url.Userinfo{}}
	for _, seed := range seeds {
		u, user, err := weburl.ParseSeed(seed)
		if err != nil {
			return nil, err
		}
		origin := weburl.Origin(u)
		s.URLs = append(s.URLs, u)
		s.byOrigin[origin] = append(s.byOrigin[origin], u)
		if !weburl.IsFile(u) {
			s.addresses[weburl.Address(u)] = true
		}
		if user != nil {
			s.users[origin] = user
		}
	}
	return s, nil
}

// Names reports whether a seed names the host and port of u.
func (s *Set) Names(u string) bool { return s.addresses[weburl.Address(u)] }

// At returns the seeds that share u's origin.
func (s *Set) At(u string) []string { return s.byOrigin[weburl.Origin(u)] }

// A Header is one of the user's own request headers.
type Header struct{ Name, Value string }

// Authorize adds the user's headers and a seed's credentials to the header of a
// request for u, if u has that seed's origin or is its upgrade to https.
func (s *Set) Authorize(header http.Header, own []Header, u string) {
	origin := weburl.Origin(u)
	if s.byOrigin[origin] == nil {
		origin = strings.Replace(origin, "https:", "http:", 1)
	}
	if s.byOrigin[origin] == nil {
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
