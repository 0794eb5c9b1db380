package httpget

import (
	"crypto/tls"
	"slices"
	"strings"
)

// maxSessionBytes limits the TLS sessions that are kept. Each holds its server's certificates.
const maxSessionBytes = 64 << 20

// A sessionKey names a TLS session. crypto/tls uses only the server's name, which would not do:
// two ports of a host may be two servers, and tls.Config.ServerName gives all hosts one name.
type sessionKey struct {
	host string // This is the destination's host and port.
	name string // crypto/tls gives this name, which may be that of a proxy.
}

// A session is kept as bytes. Its size is then known, and the collector need not scan it.
type session struct{ ticket, state []byte }

// mayResume reports whether the pool may add its own session cache to a copy of
// the caller's config. crypto/tls calls neither of the two functions in a resumed handshake.
func mayResume(config *tls.Config) bool {
	return config.ClientSessionCache == nil && config.VerifyPeerCertificate == nil && config.GetClientCertificate == nil
}

// serverSessions is the [tls.ClientSessionCache] of one server. The cache of crypto/tls has
// no bound in bytes, and drops the session that is needed next when hosts take turns.
//
// If a session cannot be encoded or decoded, the only harm is a full handshake, so no
// error is reported.
type serverSessions struct {
	all    *cache[sessionKey, session]
	server *server
}

func (s serverSessions) Get(name string) (*tls.ClientSessionState, bool) {
	kept, ok := s.all.get(sessionKey{s.server.destination.host, name})
	if !ok {
		return nil, false
	}
	state, err := tls.ParseSessionState(kept.state)
	if err != nil {
		return nil, false
	}
	s.server.recalled.Store(true)
	resumed, err := tls.NewResumptionState(kept.ticket, state)
	return resumed, err == nil
}

// Put forgets the session if latest is nil.
func (s serverSessions) Put(name string, latest *tls.ClientSessionState) {
	key := sessionKey{s.server.destination.host, name}
	s.all.remove(key)
	ticket, state, err := latest.ResumptionState()
	if state == nil || err != nil {
		return
	}
	if encoded, err := state.Bytes(); err == nil {
		// One block of the right size holds both, since each came with spare room.
		both := slices.Concat(ticket, encoded)
		key.name = strings.Clone(name)
		s.all.put(key, session{both[:len(ticket):len(ticket)], both[len(ticket):]}, cap(both)+len(key.host)+len(name))
	}
}
