package route

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crawler/crawler/internal/weburl"
)

// A Payload is what makes a request more than a plain GET.
type Payload struct {
	Method, ContentType, Body string

	round string // It lets a login be sent again. See Round. Only the key stores it.
}

// NewEdge returns the edge for a link that may have a payload.
func NewEdge(url string, p Payload) Edge {
	isGet := p.Method == "" || strings.EqualFold(p.Method, http.MethodGet)
	if isGet && p.Body == "" {
		return Edge{Action: Fetch, URL: url}
	}
	method := strings.ToUpper(cmp.Or(p.Method, http.MethodGet))
	return Edge{Action: Send, URL: url, Payload: &Payload{Method: method, ContentType: p.ContentType, Body: p.Body}}
}

// id tells apart the payloads for one URL. Keys are shown in errors, so it is a hash.
func (p *Payload) id() string {
	sum := sha256.Sum256([]byte(p.Method + " " + p.Body))
	return hex.EncodeToString(sum[:idBytes]) + p.round
}

const idBytes = 16

// roundIn returns the round in a payload's id, or in a key that ends with one. It returns
// "" if there is none. In the key of a redirect from the payload, the hop comes with it.
func roundIn(key string) string {
	id := key[strings.LastIndexByte(key, ' ')+1:]
	round := id[min(len(id), hex.EncodedLen(idBytes)):]
	if isURL := strings.Contains(id, "/"); isURL || !strings.HasPrefix(round, "+") {
		return ""
	}
	return round
}

// key returns the key of the task that e leads to, given that task's trail.
func (e *Edge) key(trail *Trail) string {
	switch e.Action {
	case Send:
		return string(Send) + e.URL + " " + e.Payload.id()
	case AfterSend: // Each hop is a new task, so a loop runs into the limit on redirects.
		return string(AfterSend) + e.URL + " " + trail.Hops.SendID + "." + strconv.Itoa(len(trail.Hops.Chain))
	}
	return string(e.Action) + e.URL
}

// FollowsSend reports whether g has a payload, or is where one redirected to. What
// such a task gets is not the page that a link to its URL would get.
func (g *Goal) FollowsSend() bool { return g.Action == Send || g.Action == AfterSend }

// errMaybeSent reports a request that an earlier run began and did not finish.
var errMaybeSent = errors.New("an earlier run stopped while it worked on this request, which may have been sent and is not sent again")

// CheckPayload says why the payload of g must not be sent. lost is the lease's
// count of processes that died while they had the task.
func (g *Goal) CheckPayload(lost int) error {
	p := g.Send
	switch {
	case g.Action != Send:
		return nil
	case p.Method == http.MethodGet:
		return errors.New("a link with a Body needs a Method other than GET")
	case p.Method == http.MethodConnect || !httpguts.ValidHeaderFieldName(p.Method): // Both are tokens.
		return fmt.Errorf("%.40q is not a method that can be sent", p.Method)
	case !httpguts.ValidHeaderFieldValue(p.ContentType):
		return errors.New("the link's ContentType holds a control character")
	case g.Tries.MaybeSent || lost > 0:
		return errMaybeSent
	}
	return nil
}

// AddBrowserHeaders adds the headers that a browser would send with the request for
// g, and keeps those that the user has set.
func (g *Goal) AddBrowserHeaders(header http.Header) {
	add := func(name, value string) {
		if value != "" && header.Get(name) == "" {
			header.Set(name, value)
		}
	}
	add("Referer", g.referer())
	if g.Action != Send {
		return
	}
	if p := g.Send; p.ContentType != "" {
		header.Set("Content-Type", p.ContentType)
	} else if p.Body != "" {
		add("Content-Type", FormType)
	}
	// Sites check Origin to tell their own forms from those of others.
	if page := g.Path.Parent; page != "" && !weburl.IsFile(page) {
		add("Origin", weburl.Origin(page))
	}
}

// FormType is the media type of a body that names no other.
const FormType = "application/x-www-form-urlencoded"

// keepsMethod reports whether a browser repeats a request with this method at the
// target of a redirect. If not, it sends a GET there.
func keepsMethod(method string, code int) bool {
	switch code {
	case http.StatusMovedPermanently, http.StatusFound:
		return method != http.MethodPost
	case http.StatusSeeOther:
		return method == http.MethodHead
	}
	return true
}

// afterSend returns the edges for a redirect from g, which has a payload or comes
// after one. edge is the way there for a plain GET.
//
// Say that POST /login redirects to /account. That page may differ from what /account
// gave before, so it gets a task of its own, with the action AfterSend. Later links to
// /account should not read it again, so a plain task for /account is added too. That
// one makes no request, and only marks the URL as seen.
func afterSend(g Goal, code int, edge Edge, trail Trail) (Edges, error) {
	payload := g.Send
	trail.Send = Payload{}
	switch {
	case edge.Action == OutOfScope:
		return Edges{Trail: trail, List: []Edge{edge}}, nil
	case g.Action == Send && keepsMethod(payload.Method, code):
		if slices.Contains(trail.Hops.Chain, edge.URL) {
			return Edges{}, fmt.Errorf("%w: they loop back to %s", ErrRedirects, edge.URL)
		}
		edge.Action = Send
		edge.Payload = &payload
		return Edges{Trail: trail, List: []Edge{edge}}, nil
	case g.Action == Send:
		origin := Payload{Method: payload.Method + " " + g.URL, Body: payload.Body, round: payload.round}
		trail.Hops.SendID = origin.id()
	}
	standIn := edge
	edge.Action = AfterSend
	return Edges{Trail: trail, List: []Edge{standIn, edge}}, nil
}

// StandsIn reports whether g is the plain task that afterSend adds. Its one edge leads
// to the task that reads the page, so that a shorter path to the URL reaches that too.
func (g *Goal) StandsIn() (_ Edges, ok bool) {
	if g.Action != Fetch || g.Hops.SendID == "" {
		return Edges{}, false
	}
	edge := Edge{Action: AfterSend, URL: g.URL, Cost: SameDepth, Data: g.Path.Data, Urgent: g.Path.Urgent}
	return Edges{Trail: g.Trail, List: []Edge{edge}}, true
}
