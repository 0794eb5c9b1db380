package httpget

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/crawler/crawler/internal/cookies"
)

// A result is what came of sending a request. If it has both a response and an
// error, the error is about the body.
type result struct {
	resp           *http.Response
	body           []byte
	err            error
	resend         resend
	unsent         bool // The request got no connection, so the server has seen none of it.
	answeredBefore bool // The server has answered an earlier request.
}

// sendThroughCustom sends req with the caller's transport, which does its own resending.
func (c *Client) sendThroughCustom(ctx context.Context, req *http.Request, limits Limits) result {
	r := c.send(ctx, req, nil, limits)
	if r.resend != noResend { // The watch has ended the transport's resends.
		r.err = errUnanswered
	}
	return r
}

// sendThroughPool sends req until it has an answer, an error that another
// connection would not mend, or no sends left.
func (c *Client) sendThroughPool(ctx context.Context, req *http.Request, to destination, proxy *url.URL, limits Limits) result {
	ownConnection := false
	for sends := 1; ; sends++ {
		s, known := c.pool.acquire(to, proxy, ownConnection)
		r := c.send(ctx, req, s, limits)
		r.answeredBefore = known.answered
		found, next := assess(ctx, r, s, known)

		// After a failure the site may have moved. But servers often drop a connection
		// that has been used, and that says nothing while a resend may still succeed.
		isLast := next == noResend || sends >= maxSends
		if found == needsFreshStart || (found != answered && isLast) {
			c.pool.addresses.forget(s.firstHop().Hostname())
		}
		c.pool.release(s, found)

		switch {
		case next == noResend:
			return r
		case sends >= maxSends:
			return result{err: errUnanswered}
		case next == resendAfterPause:
			if err := pause(ctx, sends); err != nil {
				return result{err: err}
			}
		}
		// The server's other connections may be as stale as the one that failed,
		// unless release has just replaced them all with ones of another kind.
		ownConnection = found != needsFreshStart && found != needsHTTP11
	}
}

// assess says what a result shows of the server s, and whether to send the request
// again. known is what was known of s before the request.
func assess(ctx context.Context, r result, s *server, known history) (outcome, resend) {
	switch {
	case r.err != nil && ctx.Err() != nil:
		// The connection may have gone silent. Over HTTP/2, net/http ends only the
		// request's stream, and would use that connection again.
		return unreliable, noResend
	case r.resp != nil && isUnavailable(r.resp.StatusCode):
		return unavailable, noResend
	case r.resp != nil:
		return answered, noResend
	case r.unsent && s.recalled.Load() && !known.fromScratch:
		return needsFreshStart, resendAtOnce
	case !known.onlyHTTP1 && refusesHTTP2(r.err):
		return needsHTTP11, resendAtOnce
	case r.resend == resendAfterPause:
		return unreliable, resendAfterPause
	}
	return failed, r.resend
}

func isUnavailable(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

// send makes one RoundTrip and reads the body. If s is nil, it uses the caller's transport.
func (c *Client) send(ctx context.Context, req *http.Request, s *server, limits Limits) result {
	isCustom := s == nil
	transport := c.custom
	if !isCustom {
		transport = s.transport
	}
	isGet := req.Method == http.MethodGet

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &watch{cancel: cancel, lenient: isCustom && isGet}
	once, err := forOneSend(w.attach(ctx), req)
	if err != nil {
		return result{err: err}
	}
	resp, err := transport.RoundTrip(once)
	if err != nil {
		r := result{err: err, unsent: !w.connected()}
		if isGet {
			r.resend = w.judge(err)
			return r
		}
		// The server may have acted on any other method, unless it has said that it did not.
		if !isCustom && wasNotProcessed(err) {
			r.resend = resendAtOnce
		}
		r.err = w.explainStop(err)
		return r
	}

	if resp != nil && req.Method == http.MethodHead {
		resp.ContentLength = 0 // It is the length of the body that a GET would have.
	}
	if err := complete(resp); err != nil {
		return result{err: fmt.Errorf("the Transport (%T) %w", transport, err)}
	}
	// For https the proxy only carries a tunnel, and checkTunnel has seen its answer.
	proxyMayAnswer := !isCustom && s.proxy != nil && req.URL.Scheme == "http"
	if proxyMayAnswer && resp.StatusCode == http.StatusProxyAuthRequired {
		return result{err: errors.Join(&ProxyError{Proxy: s.proxy.Host, Status: resp.StatusCode}, resp.Body.Close())}
	}
	cookies.Receive(c.jar, req.URL, resp.Header)
	body, err := c.readBody(ctx, resp, limits)
	return result{resp: resp, body: body, err: err}
}

// complete fills in what a hand-written RoundTripper often leaves out, as http.Client does.
func complete(resp *http.Response) error {
	switch {
	case resp == nil:
		return errors.New("returned neither a response nor an error")
	case resp.Body == nil && resp.ContentLength > 0:
		return fmt.Errorf("returned a ContentLength of %d but no Body", resp.ContentLength)
	case resp.Body == nil:
		resp.Body = http.NoBody
	}
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	return nil
}
