package sitemap_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/sitemap"
)

func TestLatest(t *testing.T) {
	for lastMod, want := range map[string]string{
		"2024-02-28T10:00:00Z":       "2024-02-28T10:00:01Z",
		"2024-02-28T10:00:00.5Z":     "2024-02-28T10:00:01.5Z",
		"2024-02-28T10:00:00+02:00":  "2024-02-28T08:00:01Z",
		"2024-02-28T10:00:00-0800":   "2024-02-28T18:00:01Z",
		" 2024-02-28t10:00z\r\n":     "2024-02-28T10:01:00Z",
		"2024-02-28 10:00:00":        "2024-02-28T22:00:01Z",
		"2024-02-28":                 "2024-02-29T12:00:00Z",
		"2024-02-28+01:00":           "2024-02-28T23:00:00Z",
		"2024-02":                    "2024-03-01T12:00:00Z",
		"2024":                       "2025-01-01T12:00:00Z",
		"2024-1301":                  "",
		"2024-02-30":                 "",
		"02/03/2024":                 "",
		"yesterday":                  "",
		"1970-01-01T00:00:00Z":       "",
		"0001-01-01T00:00:00Z":       "",
		"2024-02-28T10:00:00 at sea": "",
	} {
		latest, ok := sitemap.Latest(lastMod)
		if assert.Equal(t, want != "", ok, lastMod) && ok {
			assert.Equal(t, want, latest.UTC().Format(time.RFC3339Nano), lastMod)
		}
	}
}

func TestEachDateGoesWithItsEntry(t *testing.T) {
	s, err := sitemap.Parse([]byte(`<urlset><lastmod>1999</lastmod>
		<url><loc>/a</loc><lastmod> 2001 </lastmod></url>
		<url><loc>/none</loc></url>
		<url><LastMod><![CDATA[2002]]></LastMod><loc>/b</loc><image:image><image:lastmod>1999</image:lastmod></image:image></url>
		<url><loc>/empty</loc><lastmod/></url>
		<url><loc>/twice</loc><lastmod>2003</lastmod><lastmod>2004</lastmod></url>
		<url><lastmod>2005<loc>/unclosed</loc></url></urlset>`))
	require.NoError(t, err)
	assert.Equal(t, []sitemap.Entry{
		{Ref: "/a", LastMod: "2001"}, {Ref: "/none"}, {Ref: "/b", LastMod: "2002"}, {Ref: "/empty"},
		{Ref: "/twice", LastMod: "2003 2004"}, {Ref: "/unclosed", LastMod: "2005"},
	}, s.Entries)
}
