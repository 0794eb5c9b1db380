package main

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sync/errgroup"
)

// The hosts are spread over this many ports. With only one, the system would
// spend its time in looking for a free port for each new connection.
const webPorts = 64

// pagePaths returns the pages that every host has.
func pagePaths() []string { return []string{"/", "/1", "/2"} }

// A tlsWeb is many hosts on 127.0.0.1, with a DNS server that knows their names.
// Each host has its own certificate. The servers count what a client makes them do.
type tlsWeb struct {
	*authority
	seeds   []string
	page    []byte // It is compressed with gzip.
	dns     net.PacketConn
	server  *http.Server
	serving errgroup.Group

	mu       sync.Mutex
	counts   connectionCounts
	sockets  int
	requests int
	seen     map[string]bool // It holds at most the pages of all hosts.
}

type connectionCounts struct{ lookups, full, resumed, peakSockets int }

func startTLSWeb(hosts int, http2 bool) (_ *tlsWeb, err error) {
	w := &tlsWeb{seen: map[string]bool{}}
	w.page, err = makePage()
	if err != nil {
		return nil, err
	}
	w.authority, err = newAuthority()
	if err != nil {
		return nil, err
	}
	names := make([]string, hosts)
	for i := range names {
		names[i] = fmt.Sprintf("www.host%d.test", i)
		if err := w.issue(names[i]); err != nil {
			return nil, err
		}
	}
	w.dns, err = net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w.serving.Go(w.serveDNS)

	w.server = &http.Server{Handler: w, ConnState: w.countSocket, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	w.server.Protocols.SetHTTP1(!http2)
	w.server.Protocols.SetHTTP2(http2)
	config := &tls.Config{GetCertificate: w.certificateFor, VerifyConnection: w.countHandshake}
	if http2 {
		config.NextProtos = []string{"h2"}
	}
	var ports []int
	for range webPorts {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, errors.Join(err, w.stop())
		}
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
		w.serving.Go(func() error {
			if err := w.server.Serve(tls.NewListener(listener, config)); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	for i, name := range names {
		w.seeds = append(w.seeds, fmt.Sprintf("https://%s:%d/", name, ports[i%webPorts]))
	}
	return w, nil
}

func (w *tlsWeb) stop() error {
	return errors.Join(w.dns.Close(), w.server.Close(), w.serving.Wait())
}

// writeFiles saves what a client needs: the first URL of each host, and the root certificate.
func (w *tlsWeb) writeFiles(seeds, root string) error {
	return errors.Join(
		os.WriteFile(seeds, []byte(strings.Join(w.seeds, "\n")), 0o666),
		os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.root.Raw}), 0o666))
}

// makePage returns about 30 kB of HTML with 60 links, which gzip brings to about 9 kB.
func makePage() ([]byte, error) {
	random := rand.New(rand.NewPCG(1, 1))
	page := []byte("<!doctype html><title>A page</title>")
	for i := range 60 {
		page = fmt.Appendf(page, `<p class="text"><a href="%s">More</a>`, pagePaths()[i%len(pagePaths())])
		for range 75 {
			page = fmt.Appendf(page, " w%x", 4096+random.IntN(1000))
		}
		page = append(page, "</p>\n"...)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := zip.Write(page)
	err = errors.Join(err, zip.Close())
	return packed.Bytes(), err
}

// ServeHTTP ignores a failed write, because the client then reports the missing page.
func (w *tlsWeb) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	switch {
	case req.URL.Path == "/robots.txt":
		_, _ = io.WriteString(out, "User-agent: *\nDisallow: /private/\n")
	case slices.Contains(pagePaths(), req.URL.Path):
		w.mu.Lock()
		w.requests++
		w.seen[req.Host+req.URL.Path] = true
		w.mu.Unlock()
		out.Header().Set("Content-Type", "text/html; charset=utf-8")
		out.Header().Set("Content-Encoding", "gzip")
		out.Header().Set("Content-Length", strconv.Itoa(len(w.page)))
		_, _ = out.Write(w.page)
	default:
		http.NotFound(out, req)
	}
}

// serveDNS gives each host the address 127.0.0.1. A look-up asks for IPv4 and
// for IPv6 addresses, so only the first kind of question is counted.
func (w *tlsWeb) serveDNS() error {
	buffer := make([]byte, 1500)
	for {
		n, client, err := w.dns.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		var m dnsmessage.Message
		if m.Unpack(buffer[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		m.Response = true
		m.RecursionAvailable = true
		q := m.Questions[0]
		switch {
		case w.certificates[strings.TrimSuffix(q.Name.String(), ".")] == nil:
			m.RCode = dnsmessage.RCodeNameError
		case q.Type == dnsmessage.TypeA:
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: 3600}
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
			w.mu.Lock()
			w.counts.lookups++
			w.mu.Unlock()
		}
		reply, err := m.Pack()
		if err != nil {
			return err
		}
		if _, err := w.dns.WriteTo(reply, client); err != nil {
			return err
		}
	}
}

func (w *tlsWeb) countHandshake(state tls.ConnectionState) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if state.DidResume {
		w.counts.resumed++
	} else {
		w.counts.full++
	}
	return nil
}

// countSocket learns late that a client has closed a socket, so the peak may be a little too high.
func (w *tlsWeb) countSocket(_ net.Conn, state http.ConnState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch state {
	case http.StateNew:
		w.sockets++
		w.counts.peakSockets = max(w.counts.peakSockets, w.sockets)
	case http.StateClosed:
		w.sockets--
	}
}

// take first waits until the last client's sockets are closed, so that they do not count for the next.
func (w *tlsWeb) take() (served, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for deadline := time.Now().Add(time.Minute); w.sockets > 0; {
		if time.Now().After(deadline) {
			return served{}, fmt.Errorf("%d sockets are still open a minute after the run", w.sockets)
		}
		w.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		w.mu.Lock()
	}
	s := served{pages: len(w.seen), duplicates: w.requests - len(w.seen)}
	w.requests = 0
	clear(w.seen)
	return s, nil
}

func (w *tlsWeb) takeCounts() connectionCounts {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := w.counts
	w.counts = connectionCounts{}
	return counts
}
