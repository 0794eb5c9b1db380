package linkcheck

import (
	"bytes"
	"fmt"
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
