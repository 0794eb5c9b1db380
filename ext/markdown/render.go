package markdown

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/marker"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// render turns a simplified tree into Markdown, and uses it up.
func render(ctx context.Context, doc *html.Node) (markdown []byte, err error) {
	defer func() { // One odd page must not end a crawl.
		if r := recover(); r != nil {
			err = fmt.Errorf("the converter failed: %v", r)
		}
	}()
	conv := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		),
	))
	conv.Register.Renderer(renderElement, converter.PriorityEarly)
	conv.Register.TextTransformer(escapeEntities, converter.PriorityEarly)
	conv.Register.TextTransformer(escapeBrackets, converter.PriorityLate)
	conv.Register.TextTransformer(keepIdentifiers, converter.PriorityLate)
	return conv.ConvertNode(doc, converter.WithContext(ctx))
}

var entity = regexp.MustCompile(`&(#?\w+;)`)

// escapeEntities keeps text that looks like an entity from being read as one.
func escapeEntities(_ converter.Context, text string) string {
	if !strings.Contains(text, "&") {
		return text
	}
	return entity.ReplaceAllString(text, "&amp;$1")
}

// escapeBrackets spares the library a search of the whole line for each one.
func escapeBrackets(_ converter.Context, text string) string {
	return strings.ReplaceAll(text, string(marker.MarkerEscaping)+"[", `\[`)
}

// keepIdentifiers unmarks the underscores within a word. They need no escape,
// and with one a search for snake_case would miss.
func keepIdentifiers(_ converter.Context, text string) string {
	if !strings.Contains(text, "_") {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, string(marker.MarkerEscaping)+"_")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		if next, _ := utf8.DecodeRuneInString(after); !isWordy(last) || !isWordy(next) {
			out.WriteRune(marker.MarkerEscaping)
		}
		out.WriteByte('_')
		text = after
	}
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// renderElement takes over where the library would lose something, such as the
// spelling of a URL's query. It writes to memory, which cannot fail.
func renderElement(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	if isClosed(ctx.Done()) {
		return converter.RenderSuccess // The caller throws the result away.
	}
	var content bytes.Buffer
	switch n.DataAtom {
	case verbatim:
		_, _ = w.WriteString(attr(n, "markdown"))
	case atom.Div: // The library writes the same, but first asks each of its plugins.
		_, _ = w.WriteString("\n\n")
		ctx.RenderChildNodes(ctx, w, n)
		_, _ = w.WriteString("\n\n")
	case atom.A:
		ctx.RenderChildNodes(ctx.WithValue("is_inside_link", true), &content, n)
		href, _ := dom.Attr(n, "href")
		_, _ = w.WriteString(link("[", content.String(), href))
	case atom.Img:
		alt, _ := dom.Attr(n, "alt")
		ctx.RenderNodes(ctx.WithValue("is_inside_link", true), &content, textNode(oneLine(alt)))
		src, _ := dom.Attr(n, "src")
		_, _ = w.WriteString(link("![", content.String(), src))
	case atom.Sup, atom.Sub: // Without the tags, 2<sup>8</sup> would read as 28.
		ctx.RenderChildNodes(ctx, &content, n)
		_, _ = fmt.Fprintf(w, "<%s>%s</%[1]s>", n.Data, content.Bytes())
	case atom.B, atom.Strong, atom.I, atom.Em, atom.S, atom.Del, atom.Strike:
		if marksWork(n) {
			return converter.RenderTryNext
		}
		ctx.RenderChildNodes(ctx, &content, n)
		_, _ = w.WriteString(inTags(n.Data, content.String()))
	case atom.Blockquote:
		ctx.RenderChildNodes(ctx, &content, n)
		_, _ = w.WriteString(quotation(content.String()))
	case atom.Td, atom.Th:
		ctx.RenderChildNodes(ctx, &content, n)
		for line := range strings.Lines(content.String()) {
			line = strings.TrimSpace(line)
			if line != "" {
				_, _ = w.WriteString(line + "\n")
			}
		}
	default:
		return converter.RenderTryNext
	}
	return converter.RenderSuccess
}

// quotation marks each line as quoted, those of code blocks included.
func quotation(content string) string {
	const codeNewline = string(marker.MarkerCodeBlockNewline)
	var out strings.Builder
	wasBlank := false
	for line := range strings.Lines(strings.TrimSpace(content)) {
		blank := strings.TrimSpace(line) == ""
		if !blank {
			out.WriteString("> " + strings.ReplaceAll(line, codeNewline, codeNewline+"> "))
		} else if !wasBlank {
			out.WriteString(">\n")
		}
		wasBlank = blank
	}
	return "\n\n" + out.String() + "\n\n"
}

// link writes a link or an image, whose opener is "[" or "![". Spaces at the ends of
// the content move outside it.
func link(opener, content, target string) string {
	label := oneLine(content)
	isEmptyLink := label == "" && opener == "["
	if target == "" || isEmptyLink {
		return content
	}
	before := content[:len(content)-len(strings.TrimLeftFunc(content, unicode.IsSpace))]
	after := content[len(strings.TrimRightFunc(content, unicode.IsSpace)):]
	return before + opener + label + "](" + destination(target) + ")" + after
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// destination escapes whatever could end a link, or a table's cell around it.
func destination(url string) string {
	var out []byte
	for _, c := range []byte(url) {
		if c <= ' ' || strings.IndexByte("()<>\\|`\"", c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
