package linkcheck

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

func isRawText(name string) bool {
	return slices.Contains(strings.Fields("title script style textarea iframe noembed noframes xmp plaintext"), name)
}

func tagsByReader(page []byte, isXML bool) (tags []string) {
	for r := (tagReader{page: page}); r.next(isXML); {
		name := strings.ReplaceAll(string(r.tag.rawName), "\x00", "\uFFFD")
		if r.tag.isEnd {
			tags = append(tags, "/"+name)
			continue
		}
		tags = append(tags, name)
		for i, a := range r.tag.attrs {
			if r.tag.index(string(a.key)) == i {
				tags = append(tags, fmt.Sprintf("%s=%s", bytes.ReplaceAll(a.key, []byte{0}, []byte("\uFFFD")), a.value()))
			}
		}
		if isRawText(name) {
			r.skipRawText()
		}
	}
	return tags
}

func tagsByTokenizer(page []byte, isXML bool) (tags []string) {
	z := html.NewTokenizer(bytes.NewReader(page))
	z.AllowCDATA(isXML)
	for {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			return tags
		case html.EndTagToken:
			tags = append(tags, "/"+z.Token().Data)
		case html.StartTagToken, html.SelfClosingTagToken:
			token := z.Token()
			tags = append(tags, token.Data)
			for _, a := range token.Attr {
				tags = append(tags, a.Key+"="+a.Val)
			}
			if !isRawText(token.Data) {
				z.NextIsNotRawText()
			}
		}
	}
}

func TestTagSoupIsReadAsTheTokenizerReadsIt(t *testing.T) {
	pieces := strings.Split("<|>|</|/|=|\"|'| |\r\n|\x00|a|B|<a |href|&amp;|&amp|&#65;|&|<!--|-->|--!>|-|!|<?|<![CDATA[|]]>|<script>|</script|<title>|</TITLE>", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		var page []byte
		for range 30 {
			page = append(page, pieces[random.IntN(len(pieces))]...)
		}
		require.Equal(t, tagsByTokenizer(page, i%2 == 0), tagsByReader(page, i%2 == 0), "%q", page)
	}
}

func FuzzTagsAreTheTokenizers(f *testing.F) {
	for _, page := range []string{
		`<A HREF = 'a&amp;b&copy=1&#65;' href=no id=x/ b c="d"e/><br/></a x=">">`,
		"<a href=\"a\r\nb\" =x ==y z=>< a><?php <a> ?><!x <a>></ <a>><a href='",
		`<!--><a><!---><b><!-- <c> --!><d><!--!><e>--><![CDATA[<f> <g>]]><h>`,
		`<script>"<a>"</scriptx></SCRIPT ><b><script><!--<script></script><c>--></script><d>`,
		`<title><a></title/><noscript><b></noscript><plaintext></plaintext><c>`,
	} {
		f.Add([]byte(page), true)
		f.Add([]byte(page), false)
	}
	f.Fuzz(func(t *testing.T, page []byte, isXML bool) {
		require.Equal(t, tagsByTokenizer(page, isXML), tagsByReader(page, isXML))
	})
}
