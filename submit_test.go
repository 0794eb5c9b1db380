package crawler_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func submit(t *testing.T, markup, selector string, values url.Values) (crawler.Link, error) {
	t.Helper()
	page := &crawler.Page{URL: "https://a.test/dir/page?old=1"}
	page.Header, page.Body = http.Header{"Content-Type": {"text/html"}}, []byte(markup)
	found, err := page.Select(selector)
	require.NoError(t, err)
	return found.First().Submit(values)
}

func TestFieldsOfAForm(t *testing.T) {
	for name, c := range map[string]struct {
		fields string
		values url.Values
		want   string
	}{
		"in document order": {`<input name=z value=1><input type=HIDDEN name=a value="x y&z"><input name=e><input value=unnamed>`, nil, "z=1&a=x+y%26z&e="},
		"values replace":    {`<input name=a value=1><input name=b value=2><input name=a value=3>`, url.Values{"a": {"x"}, "new": {"1", "2"}}, "a=x&b=2&new=1&new=2"},
		"values remove":     {`<input name=a value=1><input name=b value=2>`, url.Values{"a": nil}, "b=2"},
		"check boxes":       {`<input type=checkbox name=a checked><input type=checkbox name=a value=2 checked><input type=checkbox name=b>`, nil, "a=on&a=2"},
		"radio buttons":     {`<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=radio name=r value=3>`, nil, "r=2"},
		"first option":      {`<select name=s><option disabled>a<option> b  c <option>d</select>`, nil, "s=b+c"},
		"selected option":   {`<select name=s><option selected>a<optgroup><option value="" selected>b</optgroup></select>`, nil, "s="},
		"disabled option":   {`<select name=s><option selected disabled>Choose<option>b</select>`, nil, ""},
		"lists":             {`<select name=m multiple><option selected>a<option>b<option selected>c</select><select name=n size=3><option>a</select>`, nil, "m=a&m=c"},
		"text area":         {"<textarea name=t>\none\n two</textarea>", url.Values{"u": {"a\rb\r\nc"}}, "t=one%0D%0A+two&u=a%0D%0Ab%0D%0Ac"},
		"disabled":          {`<input name=a disabled><fieldset disabled><legend><input name=b></legend><p><input name=c></fieldset>`, nil, "b="},
		"buttons":           {`<input type=submit name=a><button name=b>x</button><input type=reset name=c><input type=image name=d>`, nil, ""},
		"file":              {`<input type=file name=f value=x>`, nil, "f="},
		"inert":             {`<template><input name=a></template><datalist><select name=b><option>1</select></datalist>`, nil, ""},
		"form attribute":    {`<input name=a form=other><input name=b></form><input name=c form=f><input name=d><form id=other>`, nil, "b=&c="},
	} {
		t.Run(name, func(t *testing.T) {
			link, err := submit(t, `<meta charset=utf-8><form id=f method=Post action=go>`+c.fields+`</form>`, "#f", c.values)
			require.NoError(t, err)
			assert.Equal(t, crawler.Link{URL: "https://a.test/dir/go", Method: "POST", Body: c.want, ContentType: "application/x-www-form-urlencoded"}, link)
		})
	}
}

func TestTargetsOfAForm(t *testing.T) {
	for name, c := range map[string]struct{ markup, selector, want string }{
		"GET replaces the query": {`<form action="/find?x=1#top"><input name=q value=a>`, "form", "https://a.test/find?q=a"},
		"no action is the page":  {`<base href=/other/><form method=post><input name=q>`, "form", "POST https://a.test/dir/page?old=1 q="},
		"the base applies":       {`<base href=/other/><form action=go method=put><input name=q>`, "form", "https://a.test/other/go?q="},
		"a button is pressed":    {`<form action=/a><button name=no></button><button id=b name=do value=it formaction=/b formmethod=post></button><input name=q>`, "#b", "POST https://a.test/b do=it&q="},
		"an image is pressed":    {`<form action=/a><input id=b type=image name=map>`, "#b", "https://a.test/a?map.x=0&map.y=0"},
		"a form in a table":      {`<table><form action=/a><tr><td><input name=q></td></tr></form></table><input name=out>`, "form", "https://a.test/a?q="},
		"a form in a row":        {`<table><tr><form action=/a><td><input name=q></td></tr><tr><td><input name=r></td></form><form><td><input name=out></table>`, "form", "https://a.test/a?q=&r="},
		"the page's charset":     {"<meta charset=windows-1252><form action=/a><input name=q value='\xe9&#x3b1;'>", "form", "https://a.test/a?q=%E9%26%23945%3B"},
		"the form's charset":     {"<meta charset=windows-1252><form action=/a accept-charset=UTF-8><input name=q value='\xe9'>", "form", "https://a.test/a?q=%C3%A9"},
	} {
		t.Run(name, func(t *testing.T) {
			link, err := submit(t, c.markup, c.selector, nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, strings.TrimSpace(link.Method+" "+link.URL+" "+link.Body))
		})
	}
}

func TestWhatCannotBeSubmitted(t *testing.T) {
	for markup, want := range map[string]string{
		`<p>`:                           "neither a form",
		`<button id=x>`:                 "neither a form",
		`<form><input id=x>`:            "neither a form",
		`<form id=x method=dialog>`:     "dialog",
		`<form id=x action=mailto:a@b>`: "not an http",
		`<form id=x method=post enctype=multipart/form-data>`: "multipart/form-data",
	} {
		link, err := submit(t, markup, "#x", nil)
		require.ErrorContains(t, err, want, markup)
		assert.Zero(t, link)
	}
}

// The time for each form must not grow with their number.
func BenchmarkSubmitEachForm(b *testing.B) {
	for _, forms := range []int{400, 4000} {
		b.Run(fmt.Sprint(forms), func(b *testing.B) {
			p := &crawler.Page{URL: hostA}
			p.Body = []byte(strings.Repeat(`<div><form method=post><input name=id value=1><button>Add</button></form></div>`, forms))
			for b.Loop() {
				for _, form := range p.Find("form") {
					_, err := form.Submit(nil)
					require.NoError(b, err)
				}
			}
		})
	}
}
