package links

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

// tokenize yields the tags that x/net's tokenizer finds. It is the reference for the scanner.
func tokenize(page Source) iter.Seq[*Tag] {
	return func(yield func(*Tag) bool) {
		z := html.NewTokenizer(bytes.NewReader(page.Text))
		open := newNesting(page)
		var last *Tag // It is held back until its text is known.
		for end := 0; ; {
			z.AllowCDATA(open.isXML())
			kind := z.Next()
			start := end
			end += len(z.Raw())
			if last != nil && last.HasText && kind == html.TextToken {
				last.Text = page.Text[start:end]
			}
			if last != nil && !yield(last) {
				return
			}
			last = nil
			switch kind {
			case html.ErrorToken:
				return
			case html.StartTagToken, html.SelfClosingTagToken:
				last = &Tag{Start: start, End: end, SelfClosing: kind == html.SelfClosingTagToken}
				token := z.Token()
				last.Name = lookup([]byte(token.Data))
				for _, a := range token.Attr {
					last.Attrs = append(last.Attrs, Attr{Key: []byte(a.Key), raw: []byte(html.EscapeString(a.Val))})
				}
				open.open(last)
				if !last.HasText {
					z.NextIsNotRawText()
				}
			case html.EndTagToken:
				open.close(z.Token().DataAtom)
			}
		}
	}
}

func describe(tags iter.Seq[*Tag]) (lines []string) {
	for t := range tags {
		lines = append(lines, fmt.Sprint(t.Name, t.Start, t.End, len(t.Text), t.InTemplate))
		seen := map[string]bool{}
		for _, a := range t.Attrs {
			// The scanner leaves a NUL in a key, since no key that matters has one.
			key := strings.ReplaceAll(string(a.Key), "\x00", "\uFFFD")
			if key == string(a.Key) && !strings.Contains(key, "\uFFFD") {
				lines = append(lines, fmt.Sprintf("%s=%s %v", key, a.Value(), seen[key]))
			}
			seen[key] = true
		}
	}
	return lines
}

func TestTagSoupIsReadAsTheTokenizerReadsIt(t *testing.T) {
	pieces := strings.Split("<|>|</|/|=|\"|'| |\r\n|\x00|a|B|<a |href|&amp;|&amp|&#65;|&|<!--|-->|--!>|-|!|<?|<![CDATA[|]]>|<script>|</script|<title>|</TITLE>", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		var body strings.Builder
		for range 30 {
			body.WriteString(pieces[random.IntN(len(pieces))])
		}
		page := source([]string{"text/html; charset=utf-8", "application/xhtml+xml"}[i%2], body.String())
		require.Equal(t, describe(tokenize(page)), describe(Tags(page)), "%q", &body)
	}
}

func TestEachReferenceHasItsKindAndItsBytes(t *testing.T) {
	type found struct {
		url      string
		kind     Kind
		spelling string
	}
	refsOf := func(p Passage) (refs []found) {
		for ref := range p.Refs() {
			refs = append(refs, found{string(ref.URL), ref.Kind, string(p.Text[ref.Start:ref.End])})
		}
		return refs
	}
	for markup, want := range map[string][]found{
		`<a href="a?b&amp;c">`:                               {{"a?b&c", Link, "a?b&c"}},
		`<base href=/><frame src=f>`:                         {{"/", BaseURL, "/"}, {"f", Frame, "f"}},
		`<link rel=next href=n><link rel=preconnect href=h>`: {{"n", Related, "n"}, {"h", Service, "h"}},
		`<link rel=manifest href=m><object data=o>`:          {{"m", Manifest, "m"}, {"o", Embedded, "o"}},
		`<meta property=og:image content=i>`:                 {{"i", Metadata, "i"}},
		`<meta http-equiv=refresh content="5;URL='r'">`:      {{"r", Refresh, ";URL='r'"}},
		`<img srcset="a 1x, b 2x" src="">`:                   {{"a", Asset, "a"}, {"b", Asset, "b"}},
		`<p style="a: url( &quot;u&quot; ); b: url(#no)">`:   {{"u", Asset, `url( "u" )`}},
		`<iframe srcdoc="<a href=no><img src=i>"></iframe>`:  {{"i", Asset, "<img src=i>"}},

		`<script type=module>x = /'/; import '.\/m'</script>`: {{"./m", Module, `'.\/m'`}},
		`<script type=importmap>{"x": [1e999, "/no"], "imports": {"/no" : "\/a"}, "scopes": {"/no": {"b": "/b"}}}</script>`: {
			{"/a", Module, `"\/a"`}, {"/b", Module, `"/b"`},
		},
		`<script type=importmap>{"imports": {"a": "/no"},}</script>`: nil,
	} {
		var got []found
		for tag := range Tags(source("text/html", markup)) {
			for i := range tag.Attrs {
				got = append(got, refsOf(tag.InAttr(&tag.Attrs[i]))...)
			}
			got = append(got, refsOf(tag.InText())...)
		}
		assert.Equal(t, want, got, markup)
	}

	manifest := Passage{Text: []byte(`{"name": "no", "start_url": "s", "icons": [{"src": "i", "type": "no"}]}`), Syntax: ManifestJSON}
	assert.Equal(t, []found{{"s", Metadata, `"s"`}, {"i", Asset, `"i"`}}, refsOf(manifest))
}
