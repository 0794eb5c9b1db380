package httpget

import (
	"cmp"
	"container/list"
	"context"
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxSockets      = 1024
	maxHistoryBytes = 8 << 20
	connectTimeout  = time.Minute
)

// A destination says where connections go. Requests share connections only if
// their destinations are equal. So a connection that was opened without the
// address guard is never used by a request that needs the guard.
type destination struct {
	scheme, host string
	guarded      bool
}

// anyHost is the host of all plain requests that go through an HTTP proxy. They need
// no tunnel, so one connection can carry them to any host. A Client has one such proxy.
const anyHost = ""

// A pool owns the connections of a Client, and keeps their number bounded.
//
// It has one http.Transport for each server, because a Transport has no bound on all
// its sockets, can close idle ones only all at once, and does not apply MaxIdleConns to HTTP/2.
type pool struct {
	tls     *tls.Config
	slots   chan struct{} // It holds a token for each socket that is open or being opened.
	maxIdle int           // The most servers that may be idle.

	// These outlast a server's connections, and make the next one cheaper.
	addresses addressBook
	sessions  *cache[sessionKey, session]
	histories *cache[destination, history] // It is for the servers that have left the pool.

	mu      sync.Mutex
	servers map[destination]*server
	idle    list.List // It holds each *server of the map that has no request, with the oldest first.
	clock   uint64    // The number of requests that have ended.
	waiting int       // The number of dials that wait for a slot.
}

// A server is a set of connections to one destination.
type server struct {
	destination destination
	proxy       *url.URL
	transport   *http.Transport
	recalled    atomic.Bool // A connection has used an address or a TLS session from an earlier one.

	// The pool's mutex guards the other fields.
	history  history
	requests int // The number of requests in flight.
	peak     int // The most requests that were in flight at once.
	dials    int // The number of sockets that are being opened.
	sockets  []*socket
	place    *list.Element // Its place in the pool's idle list, or nil.
}

// A history is what is known of a server. It outlasts the server's connections.
type history struct {
	answered    bool
	onlyHTTP1   bool
	fromScratch bool   // Each connection needs its own look-up and a full handshake.
	lastUsed    uint64 // Its last request ended at this reading of the pool's clock.
}

// connectsLike reports whether a connection that suits h also suits other.
func (h history) connectsLike(other history) bool {
	return h.onlyHTTP1 == other.onlyHTTP1 && h.fromScratch == other.fromScratch
}

// after returns the history with one more outcome in it.
func (h history) after(o outcome, clock uint64) history {
	h.answered = h.answered || o == answered || o == unavailable
	h.onlyHTTP1 = h.onlyHTTP1 || o == needsHTTP11
	h.fromScratch = h.fromScratch || o == needsFreshStart
	h.lastUsed = clock
	return h
}

func newPool(config *tls.Config) *pool {
	// Half of the process's files are left for stores, outputs and name lookups.
	limit := max(1, min(maxSockets, openFileLimit()/2))
	return &pool{
		tls:       cmp.Or(config.Clone(), &tls.Config{}),
		slots:     make(chan struct{}, limit),
		maxIdle:   limit - limit/8, // Some sockets are left for requests in flight.
		addresses: addressBook{newCache[string, knownAddress](maxAddressBytes)},
		sessions:  newCache[sessionKey, session](maxSessionBytes),
		histories: newCache[destination, history](maxHistoryBytes),
		servers:   map[destination]*server{},
	}
}

func (p *pool) newServer(to destination, proxy *url.URL, known history) *server {
	s := &server{destination: to, proxy: proxy, history: known}
	rules := dialRules{guarded: to.guarded, maxAge: plainAddressLife}
	if known.fromScratch {
		rules.maxAge = 0
	} else if s.firstHop().Scheme == "https" && !p.tls.InsecureSkipVerify {
		rules.maxAge = secureAddressLife
	}
	// HTTP/2's pings are left off. net/http never stops their timer, which would keep
	// each closed connection in memory until it fires. TCP's keep-alive probes are on.
	s.transport = &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: checkTunnel,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return p.dial(ctx, s, address, rules)
		},
		TLSClientConfig:        p.tls.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		Protocols:              new(http.Protocols),
		DisableCompression:     true,       // net/http decodes only gzip, so readBody does it all.
		MaxIdleConnsPerHost:    maxSockets, // The crawler's own limits decide how many are opened.
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ReadBufferSize:         16 << 10, // A typical page then takes one read.
	}
	s.transport.Protocols.SetHTTP1(true)
	s.transport.Protocols.SetHTTP2(!known.onlyHTTP1)
	config := s.transport.TLSClientConfig
	config.NextProtos = nil // The transport offers the protocols that it speaks.
	if mayResume(config) && !known.fromScratch {
		config.ClientSessionCache = serverSessions{p.sessions, s}
	}
	return s
}

// firstHop returns the scheme and host that the server's sockets connect to.
func (s *server) firstHop() *url.URL {
	if s.proxy != nil {
		return s.proxy
	}
	return &url.URL{Scheme: s.destination.scheme, Host: s.destination.host}
}

// acquire returns the server for a request, which must call release when it
// ends. With ownConnection, the request gets a new one that no other will use.
// That takes a server of its own, since a Transport cannot be asked for a new connection.
func (p *pool) acquire(to destination, proxy *url.URL, ownConnection bool) (*server, history) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[to]
	switch {
	case s == nil:
		to.host = strings.Clone(to.host) // It is a part of a URL, which may be long.
		known, _ := p.histories.get(to)
		s = p.newServer(to, proxy, known)
		p.servers[to] = s
	case ownConnection:
		s = p.newServer(s.destination, proxy, s.history)
	}
	p.leaveIdle(s)
	s.requests++
	s.peak = max(s.peak, s.requests)
	return s, s.history
}

// An outcome is what a request found out about its server.
type outcome int

const (
	failed          outcome = iota // It found out nothing.
	answered                       // The server works.
	unavailable                    // The server answered, but says that it cannot serve the site.
	unreliable                     // The server's connections may be dead, so later requests need new ones.
	needsHTTP11                    // The server refuses HTTP/2.
	needsFreshStart                // A handshake failed, perhaps because of a remembered address or TLS session.
)

// release ends a request. If it replaces the server's connections, the requests
// that still use the old ones may finish first.
func (p *pool) release(s *server, o outcome) {
	p.mu.Lock()
	p.clock++
	s.requests--
	finished := p.record(s, o)
	inPool := p.servers[s.destination] == s
	if !inPool && s.requests == 0 {
		finished = append(finished, s)
	}
	// net/http goes on with a dial after its request has ended, for the sake of
	// later requests. If handshakes stall, such dials pile up.
	piledUp := s.dials+len(s.sockets) > 3*s.peak
	closeSpare := !inPool || piledUp || p.waiting > 0
	p.mu.Unlock()

	// Closing a socket takes p.mu, so this must come after the lock is released.
	if closeSpare {
		s.transport.CloseIdleConnections() // This also ends the dials that no request waits for.
	}
	for _, old := range finished {
		p.discard(old)
	}
}

// record applies the outcome of a request on s to the pool's server for that destination,
// which need not be s any more. It returns the idle servers, other than s, that have
// left the pool as a result. The caller holds p.mu.
func (p *pool) record(s *server, o outcome) (finished []*server) {
	current := p.servers[s.destination]
	if current == nil {
		return nil
	}
	before := current.history
	known := before.after(o, p.clock)
	mayBeDead := o == unreliable && current == s
	if mayBeDead || !known.connectsLike(before) {
		if current != s && current.requests == 0 {
			finished = append(finished, current)
		}
		p.leaveIdle(current)
		current = p.newServer(s.destination, s.proxy, known)
		p.servers[s.destination] = current
	}
	current.history = known
	if current.requests == 0 {
		surplus := p.rest(current, before.lastUsed)
		if surplus != nil && surplus != s {
			finished = append(finished, surplus)
		}
	}
	return finished
}

// rest makes s the newest idle server. If there are then too many, it takes one
// out of the pool and returns it. previous is the clock at the end of the request
// before s's latest, or 0. The caller holds p.mu.
//
// Usually the oldest server goes. But when more hosts take turns than fit, each
// would then go just before its next turn. So s itself goes if it was away for
// longer than the oldest has been, and the same hosts keep their connections.
func (p *pool) rest(s *server, previous uint64) *server {
	p.leaveIdle(s)
	s.place = p.idle.PushBack(s)
	if p.idle.Len() <= p.maxIdle {
		return nil
	}
	oldest := p.idle.Front().Value.(*server)
	wasAwayLonger := previous != 0 && previous <= oldest.history.lastUsed
	if wasAwayLonger {
		return p.remove(s)
	}
	return p.remove(oldest)
}

// leaveIdle takes s out of the idle list, if it is there. The caller holds p.mu.
func (p *pool) leaveIdle(s *server) {
	if s.place != nil {
		p.idle.Remove(s.place)
		s.place = nil
	}
}

// remove takes an idle server out of the pool, and returns it. The caller holds p.mu.
func (p *pool) remove(s *server) *server {
	p.leaveIdle(s)
	delete(p.servers, s.destination)
	p.histories.put(s.destination, s.history, len(s.destination.host))
	return s
}

// discard closes all that s has open. s must have left the pool, and have no request in flight.
func (p *pool) discard(s *server) {
	s.transport.CloseIdleConnections()
	// net/http does not count an HTTP/2 connection as idle until it has tidied up after a cancelled request.
	p.mu.Lock()
	sockets := slices.Clone(s.sockets)
	p.mu.Unlock()
	for _, socket := range sockets {
		_ = socket.Close() // No request uses it, so nothing can be lost.
	}
}

// closeIdle closes every connection that no request is using.
func (p *pool) closeIdle() {
	var idle []*server
	p.mu.Lock()
	for p.idle.Len() > 0 {
		idle = append(idle, p.remove(p.idle.Front().Value.(*server)))
	}
	busy := slices.Collect(maps.Values(p.servers))
	p.mu.Unlock()
	for _, s := range idle {
		p.discard(s)
	}
	for _, s := range busy {
		s.transport.CloseIdleConnections()
	}
}
