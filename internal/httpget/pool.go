package httpget

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/crawler/crawler/internal/netguard"
)

const (
	maxSockets     = 1024
	maxIdleServers = 512
	connectTimeout = time.Minute
)

// A destination says where connections go. Requests share connections only if
// their destinations are equal. So a connection that was opened without the
// address guard is never used by a request that needs the guard.
type destination struct {
	scheme, host string
	guarded      bool
}

// A pool owns the connections of a Client, and keeps their number bounded.
//
// It has one http.Transport for each server, because a Transport can close its
// idle connections only all at once, and puts no bound on those of HTTP/2.
type pool struct {
	tls   *tls.Config
	slots chan struct{} // It holds a token for each socket that is open or being opened.

	mu      sync.Mutex
	servers map[destination]*server // Besides those with a request in flight, it has at most maxIdleServers.
	clock   uint64                  // It counts the requests that have ended.
	waiting int                     // This many dials wait for a slot.
}

// A server is a set of connections to one destination.
type server struct {
	destination destination
	proxy       *url.URL
	transport   *http.Transport

	// The pool's mutex guards the other fields.
	history  history
	requests int // This many requests are in flight.
	peak     int // This is the most requests that were in flight at once.
	dials    int
	sockets  []*socket
	lastUsed uint64
}

// A history is what is known of a server. It outlasts the server's connections.
type history struct {
	answered  bool
	onlyHTTP1 bool
}

func newPool(config *tls.Config) *pool {
	// Half of the process's files are left for stores, outputs and name lookups.
	limit := max(1, min(maxSockets, openFileLimit()/2))
	return &pool{tls: config.Clone(), slots: make(chan struct{}, limit), servers: map[destination]*server{}}
}

func (p *pool) newServer(to destination, proxy *url.URL, known history) *server {
	s := &server{destination: to, proxy: proxy, history: known}
	s.transport = &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: checkTunnel,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return p.dial(ctx, s, network, address)
		},
		TLSClientConfig:        p.tls.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		Protocols:              new(http.Protocols),
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		DisableCompression:     true,
		MaxIdleConnsPerHost:    maxSockets, // The crawler's own limits decide how many are opened.
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ReadBufferSize:         16 << 10, // A typical page then takes one read.
	}
	s.transport.Protocols.SetHTTP1(true)
	s.transport.Protocols.SetHTTP2(!known.onlyHTTP1)
	if config := s.transport.TLSClientConfig; config != nil {
		config.NextProtos = nil // The transport offers the protocols that it speaks.
	}
	return s
}

// acquire returns the server for a request, which must call release when it
// ends. With fresh, the request gets a new connection that no other will use.
func (p *pool) acquire(to destination, proxy *url.URL, fresh bool) (*server, history) {
	var surplus *server
	p.mu.Lock()
	s := p.servers[to]
	switch {
	case s == nil:
		if len(p.servers) >= maxIdleServers {
			surplus = p.removeOldest(false)
		}
		s = p.newServer(to, proxy, history{})
		p.servers[to] = s
	case fresh:
		s = p.newServer(to, proxy, s.history)
	}
	s.requests++
	s.peak = max(s.peak, s.requests)
	known := s.history
	p.mu.Unlock()
	p.discard(surplus)
	return s, known
}

// An outcome is what a request found out about its server.
type outcome int

const (
	failed      outcome = iota // It found out nothing.
	answered                   // The server works.
	unreliable                 // The server's connections may be dead, so later requests need new ones.
	needsHTTP11                // The server refuses HTTP/2.
)

// release ends a request. If it replaces the server's connections, the requests
// that still use the old ones may finish first.
func (p *pool) release(s *server, o outcome) {
	var unused, replaced *server
	p.mu.Lock()
	p.clock++
	s.requests--
	current := p.servers[s.destination]
	if current != nil {
		current.lastUsed = p.clock
		known := history{current.history.answered || o == answered, current.history.onlyHTTP1 || o == needsHTTP11}
		if o == unreliable && current == s || known.onlyHTTP1 != current.history.onlyHTTP1 {
			if current != s && current.requests == 0 {
				replaced = current
			}
			current = p.newServer(s.destination, s.proxy, known)
			current.lastUsed = p.clock
			p.servers[s.destination] = current
		}
		current.history = known
	}
	if current != s && s.requests == 0 {
		unused = s
	} else if s.requests == 0 && len(p.servers) > maxIdleServers {
		unused = p.removeOldest(false)
	}
	// net/http goes on with a dial after its request has ended, for the sake of
	// later requests. If handshakes stall, such dials pile up.
	piledUp := s.dials+len(s.sockets) > 3*s.peak
	trim := current != s || piledUp || p.waiting > 0
	p.mu.Unlock()

	if trim {
		s.transport.CloseIdleConnections() // This also ends the dials that no request waits for.
	}
	p.discard(unused)
	p.discard(replaced)
}

// removeOldest takes out of the pool the server that has had no request for the
// longest time. It returns nil if there is none. The caller holds p.mu.
func (p *pool) removeOldest(mustHaveSockets bool) (oldest *server) {
	for _, s := range p.servers {
		if s.requests == 0 && (!mustHaveSockets || len(s.sockets) > 0) && (oldest == nil || s.lastUsed < oldest.lastUsed) {
			oldest = s
		}
	}
	if oldest != nil {
		delete(p.servers, oldest.destination)
	}
	return oldest
}

// discard closes all that s has open. s is nil, or else it has left the pool
// and has no request in flight.
func (p *pool) discard(s *server) {
	if s == nil {
		return
	}
	s.transport.CloseIdleConnections()
	// An HTTP/2 connection does not count as idle until it has tidied up after a cancelled request.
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
	for to, s := range p.servers {
		if s.requests == 0 {
			idle = append(idle, s)
			delete(p.servers, to)
		}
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

// makeRoom closes the sockets of the server that has been idle longest. If no
// server is idle, it closes the spare sockets of the busy ones.
func (p *pool) makeRoom() {
	var spare []*server
	p.mu.Lock()
	oldest := p.removeOldest(true)
	if oldest == nil {
		for _, s := range p.servers {
			if s.dials+len(s.sockets) > s.requests {
				spare = append(spare, s)
			}
		}
	}
	p.mu.Unlock()
	p.discard(oldest)
	for _, s := range spare {
		s.transport.CloseIdleConnections()
	}
}

// takeSlot waits until the pool may open one more socket. While it waits, each
// request that ends gives up its connection.
func (p *pool) takeSlot(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	default:
	}
	p.add(&p.waiting, 1)
	defer p.add(&p.waiting, -1)
	// Another dial may take the room that this one makes, so it tries again now and then.
	again := time.NewTicker(100 * time.Millisecond)
	defer again.Stop()
	for {
		p.makeRoom()
		select {
		case p.slots <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-again.C:
		}
	}
}

func (p *pool) add(counter *int, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter += n
}

func (p *pool) dial(ctx context.Context, s *server, network, address string) (net.Conn, error) {
	p.add(&s.dials, 1)
	defer p.add(&s.dials, -1)
	if err := p.takeSlot(ctx); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: connectTimeout}
	if s.destination.guarded {
		dialer.Control = netguard.Control
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if errors.Is(err, syscall.EMFILE) { // The rest of the process uses more than its half of the files.
		p.closeIdle()
		conn, err = dialer.DialContext(ctx, network, address)
	}
	if err != nil {
		<-p.slots
		return nil, err
	}
	opened := &socket{Conn: conn, pool: p, server: s}
	p.mu.Lock()
	defer p.mu.Unlock()
	s.sockets = append(s.sockets, opened)
	return opened, nil
}

// A socket gives its slot back when it is closed.
type socket struct {
	net.Conn
	pool   *pool
	server *server
}

func (s *socket) Close() error {
	err := s.Conn.Close()
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if i := slices.Index(s.server.sockets, s); i >= 0 {
		s.server.sockets = slices.Delete(s.server.sockets, i, i+1)
		<-s.pool.slots
	}
	return err
}
