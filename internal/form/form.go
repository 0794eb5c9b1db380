// Package form turns an HTML form into the request that a browser would make, by
// the HTML standard's rules for URL-encoded forms.
package form

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/weburl"
)

// A Page is what a form needs to know of the page that it is on.
type Page struct {
	URL      string
	Base     weburl.Base
	Encoding encoding.Encoding // It is nil for UTF-8.
	Owners   *Owners
}

// A Request is a form that is ready to be sent. For GET, the values are in the URL.
type Request struct {
	URL, Body string
	IsPost    bool
}

// Submit fills in values and submits n, which is a form or one of its submit buttons.
func Submit(n *html.Node, page Page, values url.Values) (Request, error) {
	form := n
	var button *html.Node
	if isSubmitButton(n) {
		form = page.Owners.owner(n)
		button = n
	}
	if !is(form, "form") {
		return Request{}, errors.New("the element is neither a form nor the submit button of one")
	}
	setting := func(name string) string {
		if value, ok := dom.Attr(button, "form"+name); ok {
			return value
		}
		return attr(form, name)
	}

	action := cmp.Or(strings.TrimSpace(setting("action")), page.URL)
	target, err := page.Base.Resolve(action)
	if err != nil {
		return Request{}, fmt.Errorf("the form's action %.200q: %w", weburl.Redact(action), err)
	}
	defaults := entries(page.Owners.controls(form), button)
	query, err := encode(fillIn(defaults, values), pickEncoding(attr(form, "accept-charset"), page.Encoding))
	if err != nil {
		return Request{}, err
	}

	method := strings.ToUpper(setting("method"))
	enctype := strings.ToLower(setting("enctype"))
	switch {
	case method == "DIALOG":
		return Request{}, errors.New("the form only closes a dialog, and sends nothing")
	case method != http.MethodPost:
		path, _, _ := strings.Cut(target, "?")
		return Request{URL: path + "?" + query}, nil
	case enctype == "multipart/form-data" || enctype == "text/plain":
		return Request{}, fmt.Errorf("the form is sent as %s, and only URL-encoded forms can be submitted", enctype)
	}
	return Request{URL: target, Body: query, IsPost: true}, nil
}

// fillIn puts values in place of the entries with the same names, and adds the rest at the end.
func fillIn(defaults []entry, values url.Values) (filled []entry) {
	left := maps.Clone(values)
	add := func(name string) {
		for _, value := range left[name] {
			filled = append(filled, entry{name, value})
		}
		delete(left, name)
	}
	for _, e := range defaults {
		if values.Has(e.name) {
			add(e.name)
		} else {
			filled = append(filled, e)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		add(name)
	}
	return filled
}

// pickEncoding returns the first encoding that the form accepts, or else the page's.
func pickEncoding(accepted string, ofPage encoding.Encoding) encoding.Encoding {
	for label := range strings.FieldsSeq(accepted) {
		if enc, name := charset.Lookup(label); enc != nil && !strings.HasPrefix(name, "utf-16") {
			return enc
		}
	}
	if ofPage == nil || accepted != "" {
		return encoding.Nop
	}
	return ofPage
}

func encode(entries []entry, enc encoding.Encoding) (string, error) {
	var (
		encoder = encoding.HTMLEscapeUnsupported(enc.NewEncoder())
		toCRLF  = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")
		pairs   = make([]string, len(entries))
	)
	for i, e := range entries {
		name, nameErr := encoder.String(toCRLF.Replace(e.name))
		value, valueErr := encoder.String(toCRLF.Replace(e.value))
		if err := cmp.Or(nameErr, valueErr); err != nil {
			return "", fmt.Errorf("encoding the form's field %.200q: %w", e.name, err)
		}
		pairs[i] = url.QueryEscape(name) + "=" + url.QueryEscape(value)
	}
	return strings.Join(pairs, "&"), nil
}
