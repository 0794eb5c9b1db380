package httpget

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"
)

const (
	// maxSends limits how often one request goes to a server that does not answer it.
	maxSends = 3
	// firstPause comes before the second send. The pause before the third is twice as long.
	firstPause = 100 * time.Millisecond
)

var (
	errUnanswered = fmt.Errorf("the server refused the request %d times without an answer", maxSends)
	errDropped    = errors.New("the connection dropped the request without an answer")
)

// A watch follows one RoundTrip, and stops net/http from sending the request
// again by itself. net/http does that at once and, over HTTP/2, without end.
type watch struct {
	trace httptrace.ClientTrace
	// lenient is set for the caller's own transport, which may have its reasons
	// to make several requests. Only its resends over HTTP/2 are bounded.
	lenient bool

	mu      sync.Mutex
	cancel  context.CancelFunc
	conn    net.Conn // The request was last sent on this connection.
	reused  bool     // The connection had carried a request before.
	sends   int      // The request was sent this many times since the last answer.
	stopped bool     // The watch stopped a resend.
}

func newWatch(lenient bool) *watch {
	w := &watch{lenient: lenient}
	w.trace = httptrace.ClientTrace{GetConn: w.wantConn, GotConn: w.gotConn, GotFirstResponseByte: w.gotAnswer}
	return w
}

// watchKey is the context key under which [stopResend] finds a request's watch.
type watchKey struct{}

// start returns the context for a RoundTrip. The caller must cancel it.
//
// Only a cancelled context stops a resend over HTTP/2. If plain is set, the
// transport speaks only HTTP/1 and calls stopResend, which costs much less.
func (w *watch) start(ctx context.Context, plain bool) (context.Context, context.CancelFunc) {
	cancel := func() {}
	if plain {
		ctx = context.WithValue(ctx, watchKey{}, w)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel, w.conn, w.reused, w.sends, w.stopped = cancel, nil, false, 0, false
	return httptrace.WithClientTrace(ctx, &w.trace), cancel
}

// stopResend returns an error if req has been sent before. It is for Transport.Proxy,
// which net/http calls before each send over HTTP/1, and whose error ends the RoundTrip.
func stopResend(req *http.Request) error {
	w, ok := req.Context().Value(watchKey{}).(*watch)
	if !ok {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sends == 0 {
		return nil
	}
	w.stopped = true
	return errDropped
}

// wantConn stops a resend early, so that no connection is opened for it.
func (w *watch) wantConn(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sends > 0 && !w.lenient {
		w.stopped = true
		w.cancel()
	}
}

func (w *watch) gotConn(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sends == 0 || w.lenient && (w.sends < maxSends || !isHTTP2(info.Conn)) {
		w.conn, w.reused = info.Conn, info.Reused
		w.sends++
		return
	}
	w.stopped = true
	w.cancel()
	if !isHTTP2(info.Conn) {
		// Over HTTP/1, net/http writes the request before it looks at the context.
		_ = info.Conn.Close() // Only this request has the connection, so nothing can be lost.
	}
}

func (w *watch) gotAnswer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sends = 0
}

// connected reports whether the request was ever given a connection.
func (w *watch) connected() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.conn != nil
}

// A resend says whether a request that failed should be sent again.
type resend int

const (
	noResend resend = iota
	resendAtOnce
	resendAfterPause
)

// judge decides about a RoundTrip that failed with err. A request is sent again
// if no byte of an answer came and a new connection may do better. That is safe
// only because the request is a GET.
func (w *watch) judge(err error) resend {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, reset := errors.AsType[streamError](err)
	switch {
	case w.stopped && w.reused && isHTTP2(w.conn):
		// This is routine: HTTP/2 servers end a connection after so many requests.
		return resendAtOnce
	case w.stopped, w.sends > 0 && w.reused && !reset && !w.lenient:
		return resendAfterPause
	}
	return noResend
}

// forOneSend returns a copy of req with its body at the start. net/http cannot get
// that body a second time, so it says why it wanted to, in place of sending it.
func forOneSend(ctx context.Context, req *http.Request) (_ *http.Request, err error) {
	once := req.WithContext(ctx)
	if req.GetBody != nil {
		once.GetBody = nil
		once.Body, err = req.GetBody()
	}
	return once, err
}

// judgeUnsafe is judge for any method but GET. The server may have acted on such a
// request, so it is sent again only if the server has said that it did not.
func judgeUnsafe(err error, ownTransport bool) resend {
	if text := err.Error(); ownTransport && (strings.Contains(text, "graceful shutdown GOAWAY") || strings.Contains(text, "REFUSED_STREAM")) {
		return resendAtOnce
	}
	return noResend
}

// explainStop replaces the error that the watch itself caused by stopping a resend.
func (w *watch) explainStop(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return errDropped
	}
	return err
}

// pause waits before the next send, but leaves most of the request's time for it.
func pause(ctx context.Context, sends int) error {
	wait := firstPause * time.Duration(sends)
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/4)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isHTTP2(conn net.Conn) bool {
	secure, ok := conn.(*tls.Conn)
	return ok && secure.ConnectionState().NegotiatedProtocol == "h2"
}

// refusesHTTP2 reads the error's text, because net/http reports this code in
// three ways, and exports none of them.
func refusesHTTP2(err error) bool { return strings.Contains(err.Error(), "HTTP_1_1_REQUIRED") }

// A streamError says that one HTTP/2 request was reset, and not its connection.
// net/http's own error converts itself to any struct that has these fields.
type streamError struct {
	StreamID uint32
	Code     uint32
	Cause    error
}

func (e streamError) Error() string { return fmt.Sprint("HTTP/2 error ", e.Code) }
