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

// CheckAddr returns ErrPrivate unless addr is public.
func CheckAddr(addr netip.Addr) error {
	if guardian.SafeAddr(addr.Unmap()) != nil {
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
