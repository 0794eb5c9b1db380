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

// A watch follows one RoundTrip, and stops net/http from sending the request again by itself.
//
// When a connection that was used before drops a GET, net/http sends it again at once
// on the next idle one, and so on through all of them. Over HTTP/2 it does so after
// GOAWAY or REFUSED_STREAM and, before Go 1.27, PROTOCOL_ERROR. Each new connection starts
// its count afresh, so there may be no end. No setting turns this off, but httptrace shows
// each send, and cancelling the context ends them.
type watch struct {
	cancel context.CancelFunc // It ends the RoundTrip.
	// lenient is set for the caller's own transport, which may have its reasons
	// to make several requests. Only its resends over HTTP/2 are bounded.
	lenient bool

	mu      sync.Mutex
	conn    net.Conn // The connection that the request was last sent on.
	reused  bool     // That connection had carried a request before.
	sends   int      // The number of sends since the last answer.
	stopped bool     // The watch stopped a resend.
}

// attach returns a context that has net/http report to w.
func (w *watch) attach(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              w.wantConn,
		GotConn:              w.gotConn,
		GotFirstResponseByte: w.gotAnswer,
	})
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
	if w.allows(info.Conn) {
		w.conn = info.Conn
		w.reused = info.Reused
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

// allows reports whether the request may be sent on conn. The caller holds w.mu.
func (w *watch) allows(conn net.Conn) bool {
	if w.lenient {
		return w.sends < maxSends || !isHTTP2(conn)
	}
	return w.sends == 0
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
	_, onlyStreamWasReset := errors.AsType[streamError](err)
	oldConnectionDied := w.sends > 0 && w.reused && !onlyStreamWasReset
	switch {
	case w.stopped && w.reused && isHTTP2(w.conn):
		// This is routine: HTTP/2 servers end a connection after so many requests.
		return resendAtOnce
	case w.stopped:
		return resendAfterPause
	case oldConnectionDied && !w.lenient:
		// net/http would resend this over HTTP/1, but over HTTP/2 it gives up.
		return resendAfterPause
	}
	return noResend
}

// forOneSend returns a copy of req with its body at the start, and with no GetBody.
// net/http then cannot send that body again, and returns the reason why it wanted to.
func forOneSend(ctx context.Context, req *http.Request) (_ *http.Request, err error) {
	once := req.WithContext(ctx)
	if req.GetBody != nil {
		once.GetBody = nil
		once.Body, err = req.GetBody()
	}
	return once, err
}

// wasNotProcessed reports whether an HTTP/2 server has said that it did not act on a request.
// It reads the error's text, because for a request with a body that is all that net/http keeps.
func wasNotProcessed(err error) bool {
	text := err.Error()
	return strings.Contains(text, "graceful shutdown GOAWAY") || strings.Contains(text, "REFUSED_STREAM")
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

// refusesHTTP2 reports whether the server asked for HTTP/1.1, to which net/http does not fall
// back by itself. It reads the error's text, because net/http reports this code in three ways,
// and exports none of them.
func refusesHTTP2(err error) bool { return strings.Contains(err.Error(), "HTTP_1_1_REQUIRED") }

// A streamError says that one HTTP/2 request was reset, and not its connection.
// net/http's own error converts itself to any struct that has these fields.
type streamError struct {
	StreamID uint32
	Code     uint32
	Cause    error
}

func (e streamError) Error() string { return fmt.Sprint("HTTP/2 error ", e.Code) }
