package text

import (
	"strings"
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

func TestDeclarations(t *testing.T) {
	late := "<p>" + strings.Repeat("x", 5000)
	for _, c := range []struct{ contentType, body, want string }{
		{"text/html", late + "<META charSet=KOI8-R>", "koi8-r"},
		{"text/html", late + `<meta content="text/html; Charset='gbk'" http-equiv=Content-Type>`, "gbk"},
		{"text/html", late + "<meta charset=nonsense><meta charset=gbk><meta charset=big5>", "gbk"},
		{"text/html", late + "<meta charset=utf-16>", "utf-8"},
		{"text/html", late + `<!-- <meta charset=gbk> --><script charset=gbk>"<meta charset=gbk>"</script><meta content="charset=gbk">`, "windows-1252"},
		{"text/html", late + "é", "windows-1252"},
		{"text/html; charset=big5", "<meta charset=gbk>", "big5"},
		{"text/html; charset=nonsense", "<meta charset=gbk>", "gbk"},
		{"text/css", `@charset "windows-1251";`, "windows-1251"},
		{"text/css", "\uFEFF" + `@charset "windows-1251";`, "utf-8"},
		{"text/xml", `<?xml version="1.1" encoding='gbk'?>`, "gbk"},
		{"text/plain", "<meta charset=gbk>", "utf-8"},
	} {
		assert.Equal(t, c.want, Detect(c.contentType, []byte(c.body)).name, strings.TrimPrefix(c.body, late))
	}
}

func TestOnlyARealMetaTagDeclares(t *testing.T) {
	const meta = `<meta charset="koi8-r">`
	for page, want := range map[string]string{
		`<!DOCTYPE html><html lang="en"><head>` + meta:                                    "koi8-r",
		"<meta\ncharset\n=\nkoi8-r>":                                                      "koi8-r",
		`<noscript>` + meta:                                                               "koi8-r",
		`<meta http-equiv=content-type content="charset; CHARSET = 'gbk' x">`:             "gbk",
		`<meta http-equiv="content-type" content="text/html; charset=utf-8" charset=gbk>`: "gbk",
		`<html a='>` + meta + `'><meta charset=gbk>`:                                      "gbk",
		`<html ` + meta:  "",
		`<!-- >` + meta:  "",
		`<title>` + meta: "",
	} {
		assert.Equal(t, want, declared(HTML, []byte(page)), page)
	}
}

func TestPrintable(t *testing.T) {
	const hostile, spelled = "\x1b[2J\r\x7f\u009b\u2028\u202e\x9b", `\x1b[2J\r\x7f\u009b\u2028\u202e` + "\ufffd"
	const ordinary = "Café\u00a0'می\u200cروم' \\"
	assert.Equal(t, spelled+`\n\t`+ordinary, Printable(hostile+"\n\t"+ordinary))
	assert.Equal(t, spelled+"\n\t"+ordinary, PrintableLines(hostile+"\n\t"+ordinary))
}
