package httpget

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// makeRoom closes the sockets of the server that has been idle longest. If no
// server is idle, it closes the spare sockets of the busy ones.
func (p *pool) makeRoom() {
	var spare []*server
	p.mu.Lock()
	var oldest *server
	for e := p.idle.Front(); e != nil && oldest == nil; e = e.Next() {
		if s := e.Value.(*server); len(s.sockets) > 0 {
			oldest = p.remove(s)
		}
	}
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
	pool        *pool
	server      *server
	largestRead atomic.Int64 // This is the size of the largest buffer that was given to Read.
}

// Read is never called twice at once, so the store cannot hide a larger one.
func (s *socket) Read(buffer []byte) (int, error) {
	if size := int64(len(buffer)); size > s.largestRead.Load() {
		s.largestRead.Store(size)
	}
	return s.Conn.Read(buffer)
}

// size estimates the memory of an idle connection, from heap profiles. Its stacks and
// state are fixed. The buffers of TLS and HTTP/2 grow with the answers, and never shrink.
func (s *socket) size() int {
	const fixed, largestBuffer = 40 << 10, 40 << 10
	return fixed + 2*int(min(s.largestRead.Load(), largestBuffer))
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
