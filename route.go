package crawler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Route is one kind of page, such as a product, with a value that the linking page
// hands to it, such as the price in the list. The string is its name.
//
// The value travels as JSON in [Link.Data], so it keeps only what encoding/json does,
// and lasts across redirects and in a stored frontier. A URL is still read once: the first
// link to it decides its route and its value.
type Route[T any] string

// Link returns a link to url whose page goes to r's handler, with value. Add it to
// [Page.Links], or give it to [WithStart]. To send a form to a route, copy this link's
// Data to the form's.
//
// If value cannot be encoded, or the crawl has no handler for r, the URL is not
// requested, and has an [Error] event.
func (r Route[T]) Link(url string, value T) Link {
	encoded, err := json.Marshal(value)
	if err != nil {
		return Link{URL: url, Data: routed{name: string(r), problem: err.Error()}.data()}
	}
	return Link{URL: url, Data: routed{name: string(r), value: string(encoded)}.data()}
}

// Handle is [WithHandler] for the pages that r's links lead to. handle runs in its place
// among the other handlers, and its error counts as theirs does.
//
// In a crawl with any such handler, each page's Links start with its assets alone, so the
// crawl follows just what your code puts there, plain links included. [New] refuses two
// handlers for one name, and routes together with [WithSitemaps]; use [Page.Entries].
func (r Route[T]) Handle(handle func(context.Context, *Page, T) error) Option {
	const option = "Route.Handle"
	name := string(r)
	if handle == nil {
		return refuse(option, errors.New("the handler is nil"))
	}
	onlyOwnPages := func(ctx context.Context, page *Page) error {
		link, ok := parseRouted(page.Data)
		if !ok || link.name != name {
			return nil
		}
		var value T
		if err := json.Unmarshal([]byte(link.value), &value); err != nil { // An earlier run may have had another T.
			return &Error{Err: fmt.Errorf("route %q: decoding the link's value: %w", name, err)}
		}
		return handle(ctx, page, value)
	}
	return func(c *config) error {
		if slices.Contains(c.routes, name) {
			return refuse(option, fmt.Errorf("the route %q has two handlers", name))(c)
		}
		c.routes = append(c.routes, name)
		c.handlers = append(c.handlers, onlyOwnPages)
		return nil
	}
}

// routed is the Data of a link that a Route has made. Frontiers store it, so its form is
// fixed: the prefix, the quoted name, and then "=" and the value, or "!" and the problem.
type routed struct {
	name    string
	value   string // It is JSON.
	problem string // Why the value could not be encoded, or "".
}

const routedPrefix = "crawler.Route:"

func (r routed) data() string {
	head := routedPrefix + strconv.Quote(r.name)
	if r.problem != "" {
		return head + "!" + r.problem
	}
	return head + "=" + r.value
}

// parseRouted reports whether data is that of a Route. Any other is the user's own.
func parseRouted(data string) (_ routed, ok bool) {
	rest, ok := strings.CutPrefix(data, routedPrefix)
	if !ok {
		return routed{}, false
	}
	quoted, err := strconv.QuotedPrefix(rest)
	if err != nil {
		return routed{}, false
	}
	name, err := strconv.Unquote(quoted)
	if err != nil {
		return routed{}, false
	}
	rest = rest[len(quoted):]
	if problem, ok := strings.CutPrefix(rest, "!"); ok {
		return routed{name: name, problem: problem}, true
	}
	value, ok := strings.CutPrefix(rest, "=")
	return routed{name: name, value: value}, ok
}

// checkRoute says why the page of a link with this data could not reach its handler.
func (c *config) checkRoute(data string) error {
	link, ok := parseRouted(data)
	switch {
	case !ok:
		return nil
	case link.problem != "":
		return fmt.Errorf("route %q: encoding the link's value: %s", link.name, link.problem)
	case !slices.Contains(c.routes, link.name):
		return fmt.Errorf("route %q has no handler: give its Handle to New", link.name)
	}
	return nil
}
