package weburl

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// These take a canonical URL apart without parsing it.

// IsFile reports whether u names a local file.
func IsFile(u string) bool { return strings.HasPrefix(u, "file:") }

// IsSecure reports whether u is an https URL.
func IsSecure(u string) bool { return strings.HasPrefix(u, "https:") }

// Origin returns the scheme, host and port of u, as in "https://example.com".
func Origin(u string) string {
	start := strings.IndexByte(u, ':') + len("://")
	if end := strings.IndexByte(u[min(start, len(u)):], '/'); end >= 0 {
		return u[:start+end]
	}
	return u
}

// Host returns the host of u, with the port unless it is the scheme's default.
func Host(u string) string {
	_, host, _ := strings.Cut(Origin(u), "://")
	return host
}

// Address returns the host of u with its port, default or not.
func Address(u string) string {
	scheme, host, _ := strings.Cut(Origin(u), "://")
	if strings.LastIndexByte(host, ':') > strings.LastIndexByte(host, ']') {
		return host
	}
	return host + ":" + defaultPort(scheme)
}

// PathAndQuery returns the path and query of u.
func PathAndQuery(u string) string { return u[len(Origin(u)):] }

// Site returns what two hosts, as Host gives them, have in common if they
// serve the same site: a leading "www." and the ports 80 and 443 are dropped.
func Site(host string) string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443"), "www.")
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

// Domain returns the registered domain of a host name, by the public suffix list.
// It returns "" for an address, and for a bare name such as localhost.
func Domain(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return ""
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(name))
	if err != nil {
		return ""
	}
	return domain
}
