package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestIndexCharsetAtEveryOffset(t *testing.T) {
	for n := range 30 {
		page := []byte(strings.Repeat("tesrahc", 5)[:n] + "CharSET")
		require.Equal(t, n, indexCharset(page, 0))
		require.Equal(t, n, indexCharset(page, n))
		require.Equal(t, -1, indexCharset(page, n+1))
		require.Equal(t, -1, indexCharset(page[:len(page)-1], 0))
	}
}

func FuzzUsualDeclarationAgreesWithTokenizer(f *testing.F) {
	const meta = `<meta charset="utf-8">`
	for page, isUsual := range map[string]bool{
		`<!DOCTYPE html><html lang="en"><head>` + meta:                                               true,
		`<?xml version="1.0"?><META http-equiv="Content-Type" content="text/html; charset=UTF-8" />`: true,
		`<meta http-equiv="content-type" content="text/html; charset=utf-8" charset=gbk>`:            false,
		`<meta charset=gbk>` + meta:                                       false,
		`<meta http-equiv=content-type content="&#99;harset=gbk">` + meta: false,
		`<html a='>` + meta + `'><meta charset=gbk>`:                      false,
		`<html ` + meta:  false,
		`<!-- >` + meta:  false,
		`<title>` + meta: false,
	} {
		assert.Equal(f, isUsual, declaresUTF8AsUsual([]byte(page)), page)
		f.Add([]byte(page))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		if declaresUTF8AsUsual(page) {
			require.Equal(t, "utf-8", strings.ToLower(metaLabel(page)))
		}
	})
}

func TestPrintable(t *testing.T) {
	const hostile, spelled = "\x1b[2J\r\x7f\u009b\u2028\u202e\x9b", `\x1b[2J\r\x7f\u009b\u2028\u202e` + "\ufffd"
	const ordinary = "Café\u00a0'می\u200cروم' \\"
	assert.Equal(t, spelled+`\n\t`+ordinary, Printable(hostile+"\n\t"+ordinary))
	assert.Equal(t, spelled+"\n\t"+ordinary, PrintableLines(hostile+"\n\t"+ordinary))
}
