package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseContentType(t *testing.T) {
	for value, want := range map[string]string{
		"":                                     " ",
		"html, */*":                            " ",
		"TEXT/HTML; Charset=GBK":               "text/html GBK",
		"text/html;; x; charset=gbk;charset=a": "text/html gbk",
		`text/html; x=",a/b;"; charset="gbk"`:  "text/html gbk",
		"text/html; charset=gbk, text/html,":   "text/html gbk",
		"text/plain; charset=gbk, text/html":   "text/html ",
		"text/html charset=gbk":                "text/html ",
	} {
		mediaType, label := parseContentType(value)
		assert.Equal(t, want, mediaType+" "+label, value)
	}
}

func TestPrintable(t *testing.T) {
	const hostile, spelled = "\x1b[2J\r\x7f\u009b\u2028\u202e\x9b", `\x1b[2J\r\x7f\u009b\u2028\u202e` + "\ufffd"
	const ordinary = "Café\u00a0'می\u200cروم' \\"
	assert.Equal(t, spelled+`\n\t`+ordinary, Printable(hostile+"\n\t"+ordinary))
	assert.Equal(t, spelled+"\n\t"+ordinary, PrintableLines(hostile+"\n\t"+ordinary))
}
