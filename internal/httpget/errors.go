package httpget

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/crawler/crawler/internal/netguard"
)

// ErrUnenforceable reports that the guard was demanded where it cannot work.
var ErrUnenforceable = errors.New("public-only cannot be enforced")

// A NetworkError is a failure to reach a server or to get its whole answer. It
// is a [net.Error], like the errors of net/http's own client.
type NetworkError struct {
	Err       error
	Permanent bool // Trying again soon will not help.

	// Cause, if it is set, is shown in place of Err's text. Remedy, if it is set,
	// follows in brackets. It says what a user of the library can do.
	Cause, Remedy string
}

func (e *NetworkError) Error() string {
	text := e.Cause
	if text == "" {
		text = e.Err.Error()
	}
	if e.Remedy != "" {
		text += " (" + e.Remedy + ")"
	}
	return text
}

func (e *NetworkError) Unwrap() error { return e.Err }

// Timeout implements [net.Error].
func (e *NetworkError) Timeout() bool { return IsTimeout(e.Err) }

// Temporary implements [net.Error].
func (e *NetworkError) Temporary() bool { return !e.Permanent }

// A ProxyError is a proxy's refusal to pass a request on.
type ProxyError struct {
	Proxy  string // It is the proxy's host and port, and never holds a password.
	Status int
}

func (e *ProxyError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the proxy %s answered %d %s", e.Proxy, e.Status, http.StatusText(e.Status)))
}

// checkTunnel judges a proxy's answer to CONNECT. net/http's own error would
// name neither the proxy nor the status.
func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		return &ProxyError{Proxy: proxy.Host, Status: resp.StatusCode}
	}
	return nil
}

// explain turns the failure of a request for u into the error for the caller.
// proxy may be nil. answered says that the server has answered before.
func explain(ctx context.Context, err error, u, proxy *url.URL, answered bool) error {
	if errors.Is(err, ErrTooLarge) || errors.Is(err, netguard.ErrPrivate) {
		return err
	}
	if ctx.Err() != nil {
		return &NetworkError{Err: ctx.Err()} // Callers would not recognise the context's cause.
	}
	op, ok := errors.AsType[*net.OpError](err)
	atProxy := proxy != nil && ok && op.Op == "proxyconnect"
	if !atProxy {
		return diagnose(err, u, answered)
	}
	e := diagnose(err, proxy, answered)
	if e.Cause == "" {
		e.Cause = op.Err.Error()
	}
	e.Cause = "cannot use the proxy " + proxy.Host + ": " + e.Cause
	return e
}

// diagnose puts into plain words the common ways in which a connection to peer fails.
func diagnose(err error, peer *url.URL, answered bool) *NetworkError {
	e := &NetworkError{Err: err}
	if refusal, ok := errors.AsType[*ProxyError](err); ok {
		mayPass := refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests
		e.Permanent = refusal.Status/100 == 4 && !mayPass
		if refusal.Status == http.StatusProxyAuthRequired {
			e.Remedy = "put the right user name and password in the proxy's URL"
		}
		return e
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		e.Cause = "no such host: " + peer.Hostname()
		// Some systems say the same when they are offline. A name that worked before is likely to work again.
		if !answered {
			e.Remedy = "check the spelling"
			e.Permanent = true
		}
		return e
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.Cause, e.Remedy = explainCertificate(bad, peer.Hostname())
		e.Permanent = true
		return e
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		e.Cause = "the server does not speak TLS"
		e.Remedy = "try http://" + peer.Host
		e.Permanent = true
		return e
	}
	if wantsClientCertificate(err) {
		e.Cause = "the server wants a client certificate that it trusts"
		e.Remedy = "set Certificates in HTTPFetcher.TLSConfig"
		e.Permanent = true
	}
	return e
}

// wantsClientCertificate reads the error's text, because crypto/tls does not export
// the type of the alerts that a server sends.
func wantsClientCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}

func explainCertificate(bad *tls.CertificateVerificationError, host string) (cause, remedy string) {
	const skip = "InsecureSkipVerify in HTTPFetcher.TLSConfig turns the check off"
	if _, ok := errors.AsType[x509.UnknownAuthorityError](bad.Err); ok {
		return "bad certificate: it is signed by an unknown authority", "to trust that authority, set RootCAs in HTTPFetcher.TLSConfig"
	}
	if _, ok := errors.AsType[x509.HostnameError](bad.Err); ok {
		return "bad certificate: it is not for " + host, "use the name that it is for; " + skip
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](bad.Err); ok && invalid.Reason == x509.Expired && invalid.Cert != nil {
		return fmt.Sprintf("bad certificate: it has expired or is not yet valid, since it runs from %s to %s",
			invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly)), "check the clock; " + skip
	}
	return fmt.Sprint("bad certificate: ", bad.Err), skip
}

// IsTimeout reports whether err says that time ran out.
func IsTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return (ok && netErr.Timeout()) || errors.Is(err, context.DeadlineExceeded)
}

// IsNetwork reports whether err came from the network or from TLS, so that what
// the server would have said is unknown. It knows the standard library's errors,
// and so works for any fetcher. A refusal by the address guard does not count.
func IsNetwork(err error) bool {
	if errors.Is(err, netguard.ErrPrivate) {
		return false
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if badCertificate || notTLS {
		return true
	}
	netErr, isNetErr := errors.AsType[net.Error](err)
	// A system call's error has the methods of a net.Error, even for a missing file.
	_, isErrno := netErr.(syscall.Errno)
	return isNetErr && !isErrno
}
