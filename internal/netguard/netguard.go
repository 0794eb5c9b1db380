// Package netguard keeps connections away from private, loopback, link-local
// and other addresses that are not on the public internet.
package netguard

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"syscall"

	"code.dny.dev/ssrf"
)

// ErrPrivate reports an address that the guard refused.
var ErrPrivate = errors.New("refused to connect to a private address")

var guardian = ssrf.New()

// On a network that has only IPv6, an IPv4 server is reached at this prefix
// followed by its four bytes (RFC 6052).
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// CheckAddr returns ErrPrivate unless addr is public. An IPv6 address that
// stands for an IPv4 address is judged as that address.
func CheckAddr(addr netip.Addr) error {
	target := addr.Unmap()
	if nat64.Contains(addr) {
		target = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if guardian.SafeAddr(target) != nil {
		return fmt.Errorf("%w (%s)", ErrPrivate, addr)
	}
	return nil
}

// Control is for [net.Dialer]. It judges the resolved address just before the
// connection is made, so that no answer from DNS can get around it.
func Control(_, address string, _ syscall.RawConn) error {
	addrPort, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrPrivate, err)
	}
	return CheckAddr(addrPort.Addr())
}

// CheckName judges a host by its spelling alone, which is all that can be done
// when someone else dials. It catches literal addresses and localhost.
func CheckName(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return CheckAddr(addr)
	}
	if name := "." + strings.ToLower(strings.TrimSuffix(host, ".")); strings.HasSuffix(name, ".localhost") {
		return fmt.Errorf("%w (%s)", ErrPrivate, host)
	}
	return nil
}
