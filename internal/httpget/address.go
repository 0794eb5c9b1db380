package httpget

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/netguard"
)

const (
	maxAddressBytes = 8 << 20

	// Package net does not tell how long an answer from DNS holds, so these times are
	// fixed. An address may pass to someone else. With TLS the certificate shows
	// that, and so the address can be kept for longer.
	plainAddressLife  = time.Minute
	secureAddressLife = 10 * time.Minute

	// knownAddressTimeout limits the time that is lost on an address that has gone
	// silent. It leaves room for one lost packet, which is sent again after a second.
	knownAddressTimeout = 2 * time.Second
)

// An addressBook saves DNS look-ups, of which package net makes one for each connection.
// For each name it keeps only the address that last accepted a connection, so it never
// holds a failure.
//
// All else is left to net.Dialer, which asks net.DefaultResolver, joins look-ups
// of one name that overlap, and tries the other addresses and the other family.
type addressBook struct {
	known *cache[string, knownAddress]
}

type knownAddress struct {
	addr     netip.Addr
	lookedUp time.Time
}

// dialRules say which addresses a connection may use.
type dialRules struct {
	guarded bool
	maxAge  time.Duration // An address that was looked up this long ago is not used.
}

// dial connects to a "host:port". It reports whether it did so without a look-up.
// The guard judges the address of every connection, wherever that address came from.
func (b addressBook) dial(ctx context.Context, hostPort string, rules dialRules) (conn net.Conn, recalled bool, err error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	if rules.guarded {
		dialer.Control = netguard.Control
	}
	name, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, false, err
	}
	now := time.Now()
	if known, ok := b.known.get(name); ok && now.Sub(known.lookedUp) < rules.maxAge {
		quick := dialer
		quick.Timeout = knownAddressTimeout
		conn, err := quick.DialContext(ctx, "tcp", net.JoinHostPort(known.addr.String(), port))
		if err == nil {
			return conn, true, nil
		}
		if ctx.Err() != nil {
			return nil, false, err
		}
		b.forget(name) // The host may have moved. If it has not, the next dial gives the error.
	}
	conn, err = dialer.DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return nil, false, err
	}
	if _, err := netip.ParseAddr(name); err != nil { // A literal address needs no look-up.
		if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
			// The name may be a part of a long URL, which the copy lets go.
			b.known.put(strings.Clone(name), knownAddress{remote.AddrPort().Addr().Unmap(), now}, len(name))
		}
	}
	return conn, false, nil
}

func (b addressBook) forget(name string) { b.known.remove(name) }
