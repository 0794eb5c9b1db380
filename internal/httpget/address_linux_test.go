package httpget_test

import (
	"net"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// silence makes the address of a server that is not started drop all new connections
// without a word. Linux does that when a listener's queue is full.
func silence(t *testing.T, s *httptest.Server) {
	raw, err := s.Listener.(*net.TCPListener).SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) { assert.NoError(t, syscall.Listen(int(fd), 0)) }))
	queued, err := net.Dial("tcp", s.Listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, queued.Close()) })
}

func TestSilentAddressCostsNoPage(t *testing.T) {
	dns := newFakeDNS(t)
	old := newServer(t, sayAndClose("old"))
	old.Start()
	newTwin(t, old, "127.0.0.2", sayAndClose("new")).Start()
	f, url := newFetcher(t), named(old, "a")
	require.Equal(t, "old", mustGet(t, f, url))

	old.Close()
	silence(t, newTwin(t, old, "127.0.0.1", nil))
	dns.point("127.0.0.2")
	assert.Equal(t, "new", mustGet(t, f, url))
}

func TestOtherFamilyIsTriedAndRemembered(t *testing.T) {
	for _, silent := range []string{"IPv4", "IPv6"} {
		dns := newFakeDNS(t)
		dead := newServer(t, sayAndClose("up"))
		alive := newTwin(t, dead, "::1", sayAndClose("up"))
		if silent == "IPv6" {
			dead, alive = alive, dead
		}
		silence(t, dead)
		alive.Start()
		dns.point("::1", "127.0.0.1")
		f := newFetcher(t)
		for range 3 {
			assert.Equal(t, "up", mustGet(t, f, named(alive, "a")), silent)
		}
		assert.EqualValues(t, 1, dns.lookups.Load(), silent)
	}
}
