package links

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// tokenize feeds c from x/net's tokenizer. It is the reference for what a
// page's tags are.
func tokenize(page []byte, c *collector) {
	z := html.NewTokenizer(bytes.NewReader(page))
	var t tag
	inRawText := false
	for {
		z.AllowCDATA(c.isXML())
		kind := z.Next()
		if inRawText && kind == html.TextToken {
			c.rawText(t.name, z.Raw())
		}
		inRawText = false
		switch kind {
		case html.ErrorToken: // This is the end, because reading from memory cannot fail.
			return
		case html.StartTagToken, html.SelfClosingTagToken:
			t.selfClosing = bytes.HasSuffix(z.Raw(), []byte("/>"))
			readTag(z, &t)
			c.start(&t)
			if inRawText = c.opensRawText(&t); !inRawText {
				z.NextIsNotRawText()
			}
		case html.EndTagToken:
			name, _ := z.TagName()
			c.end(atom.Lookup(name))
		}
	}
}

func readTag(z *html.Tokenizer, t *tag) {
	name, more := z.TagName()
	t.name, t.attrs = atom.Lookup(name), t.attrs[:0]
	t.likeImage = t.name == 0 && isLikeImage(name)
	for more {
		var a attribute
		a.key, a.value, more = z.TagAttr()
		t.attrs = append(t.attrs, a)
	}
}
