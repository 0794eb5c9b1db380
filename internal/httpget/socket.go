package httpget

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"
	"time"
)

// makeRoom closes the sockets of the server that has been idle longest. If no
// server is idle, it closes the spare sockets of the busy ones.
func (p *pool) makeRoom() {
	if oldest := p.removeOldestConnected(); oldest != nil {
		p.discard(oldest)
		return
	}
	for _, s := range p.withSpareSockets() {
		s.transport.CloseIdleConnections()
	}
}

// removeOldestConnected takes the oldest idle server that has a socket out of the pool.
// It returns nil if there is none.
func (p *pool) removeOldestConnected() *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	for e := p.idle.Front(); e != nil; e = e.Next() {
		if s := e.Value.(*server); len(s.sockets) > 0 {
			return p.remove(s)
		}
	}
	return nil
}

// withSpareSockets returns the servers that have more sockets than requests.
func (p *pool) withSpareSockets() (servers []*server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.servers {
		if s.dials+len(s.sockets) > s.requests {
			servers = append(servers, s)
		}
	}
	return servers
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

// add changes a counter that p.mu guards.
func (p *pool) add(counter *int, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter += n
}

// dial opens a socket for s, once there is a slot for it.
func (p *pool) dial(ctx context.Context, s *server, address string, rules dialRules) (net.Conn, error) {
	p.add(&s.dials, 1)
	defer p.add(&s.dials, -1)
	if err := p.takeSlot(ctx); err != nil {
		return nil, err
	}
	conn, recalled, err := p.addresses.dial(ctx, address, rules)
	if errors.Is(err, syscall.EMFILE) { // The rest of the process uses more than its half of the files.
		p.closeIdle()
		conn, recalled, err = p.addresses.dial(ctx, address, rules)
	}
	if err != nil {
		s.recalled.Store(false) // This failure came after a new look-up, and before any handshake.
		<-p.slots
		return nil, err
	}
	if recalled {
		s.recalled.Store(true)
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

// Close may be called twice, by net/http and by the pool, and gives the slot back only once.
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
