package links

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/htmlindex"
)

// encodingOf returns the name of the encoding in which a body is read.
func encodingOf(t *testing.T, contentType, body string) string {
	t.Helper()
	format := Detect(http.Header{"Content-Type": {contentType}}, []byte(body))
	const sample = "\xc3\xa9\xd0\xb6" // Each of these encodings reads it differently.
	for _, name := range []string{"utf-8", "koi8-r", "gbk", "big5", "windows-1251", "windows-1252"} {
		enc, err := htmlindex.Get(name)
		require.NoError(t, err)
		decoded, err := enc.NewDecoder().String(sample)
		require.NoError(t, err)
		if decoded == string(format.Decode([]byte(sample))) {
			return name
		}
	}
	return "another"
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
		assert.Equal(t, c.want, encodingOf(t, c.contentType, c.body), strings.TrimPrefix(c.body, late))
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
		`<html ` + meta:  "windows-1252",
		`<!-- >` + meta:  "windows-1252",
		`<title>` + meta: "windows-1252",
	} {
		assert.Equal(t, want, encodingOf(t, "text/html", page), page)
	}
}
