package markdown

import (
	"strings"

	"golang.org/x/net/html"
)

// appendText adds text to the end of parent. It joins neighbouring text itself,
// which takes the converter quadratic time.
func (s *simplifier) appendText(parent *html.Node, text string, at place) {
	if strings.TrimSpace(text) != "" {
		s.hasText = true
		s.startOfItem = false
	} else if !at.inCode && endsInBreak(parent, parent.LastChild) && strings.Trim(text, " \t\r\n") == "" {
		return // The converter would drop these spaces too, but more slowly.
	}
	if at.inTable && at.inCode { // Even in code, a bar would end the cell.
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if s.run == nil || parent.LastChild != s.run {
		s.run = textNode(text)
		s.runText.Reset()
		parent.AppendChild(s.run)
		return
	}
	if s.runText.Len() == 0 {
		s.runText.WriteString(s.run.Data)
	}
	s.runText.WriteString(text)
	s.run.Data = s.runText.String()
}
