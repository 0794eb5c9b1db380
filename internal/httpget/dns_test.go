package httpget_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/dns/dnsmessage"
)

// A fakeDNS answers every look-up of the process in memory, with the same addresses for each name.
type fakeDNS struct {
	lookups atomic.Int32 // It counts the questions for IPv4 addresses.
	paused  sync.RWMutex // While it is locked, no question is answered.

	mu        sync.Mutex
	code      dnsmessage.RCode
	addresses []string
}

// newFakeDNS returns a server that answers with 127.0.0.1. Its test must not be parallel.
func newFakeDNS(t *testing.T) *fakeDNS {
	t.Setenv("NO_PROXY", "*")
	d := &fakeDNS{addresses: []string{"127.0.0.1"}}
	system := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = system })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() { assert.NoError(t, errors.Join(d.answer(server), server.Close())) }()
		return client, nil
	}}
	return d
}

func (d *fakeDNS) point(addresses ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.code, d.addresses = dnsmessage.RCodeSuccess, addresses
}

func (d *fakeDNS) fail(code dnsmessage.RCode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.code, d.addresses = code, nil
}

func (d *fakeDNS) answer(conn net.Conn) error {
	var size uint16
	var m dnsmessage.Message
	err := binary.Read(conn, binary.BigEndian, &size)
	query := make([]byte, size)
	if _, readErr := io.ReadFull(conn, query); errors.Join(err, readErr, m.Unpack(query)) != nil {
		return io.ErrUnexpectedEOF
	}
	q := m.Questions[0]
	if q.Type == dnsmessage.TypeA {
		d.lookups.Add(1)
	}
	d.paused.RLock()
	defer d.paused.RUnlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	m.Response, m.RecursionAvailable, m.RCode = true, true, d.code
	header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
	for _, text := range d.addresses {
		if addr := netip.MustParseAddr(text); addr.Is4() && q.Type == dnsmessage.TypeA {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}})
		} else if addr.Is6() && q.Type == dnsmessage.TypeAAAA {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
		}
	}
	reply, err := m.Pack()
	_, writeErr := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	return errors.Join(err, writeErr)
}
