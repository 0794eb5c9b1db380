package filename_test

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/filename"
)

var cases = []struct{ url, ext, want string }{
	{"https://example.com/", ".html", "example.com/index.html"},
	{"https://example.com/docs/intro/", ".html", "example.com/docs/intro.html"},
	{"https://example.com/a.HTM", ".html", "example.com/a.HTM"},
	{"https://example.com/a.php", ".html", "example.com/a.php.html"},
	{"https://example.com/a.html", ".md", "example.com/a.md"},
	{"https://example.com/img/a.png", "", "example.com/img/a.png"},
	{"https://example.com/api/", "", "example.com/api/index"},
	{"http://example.com:8080/%E6%96%87%E6%A1%A3", ".html", "example.com_8080/文档.html"},
	{"https://example.com/n?x=1.2", ".html", "example.com/n_x=1_2-#.html"},
	{"https://example.com/a.css?v=1", "", "example.com/a_v=1-#.css"},
	{"https://example.com/con", ".html", "example.com/_con-#.html"},
	{"https://example.com/Lpt1.tar.gz", "", "example.com/_Lpt1-#.tar.gz"},
	{"https://example.com/a.tar.gz?v=1", "", "example.com/a_v=1-#.tar.gz"},
	{"https://example.com/a.mjs", ".js", "example.com/a.mjs"},
	{"https://example.com/..%2F..%2Fx%00%1b", "", "example.com/.._.-#._x__"},
	{"https://example.com/%2e%2e//.git/x.", "", "example.com/-#/-#/_-#.git/x-#"},
	{"http://.crawler/format", "", "_.crawler/format"},
	{"file:///1.txt", "", "local/1.txt"},
}

func TestFor(t *testing.T) {
	hash := regexp.MustCompile(`-[0-9a-f]{8}`)
	for _, c := range cases {
		assert.Equal(t, c.want, hash.ReplaceAllString(strings.Join(filename.For(c.url, c.ext), "/"), "-#"), c.url)
	}
}

func FuzzNamesAreLegalEverywhere(f *testing.F) {
	for _, c := range cases {
		f.Add(c.url, c.ext != "")
	}
	f.Add("http://a/"+strings.Repeat("é", 400), true)
	f.Add("http://a"+strings.Repeat("/abc", 400), false)
	illegal := regexp.MustCompile(`(?i)[\x00-\x1f\x7f-\x9f<>:"/\\|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)`)
	f.Fuzz(func(t *testing.T, url string, html bool) {
		ext := ""
		if html {
			ext = ".html"
		}
		segments := filename.For(url, ext)
		name := strings.Join(segments, "/")
		require.True(t, fs.ValidPath(name), name)
		require.Less(t, len(name), 800)
		require.GreaterOrEqual(t, len(segments), 2)
		require.NotEqual(t, ".crawler", strings.ToLower(segments[0]))
		for _, segment := range segments {
			require.NotRegexp(t, illegal, segment)
			require.LessOrEqual(t, len(filename.Suffixed(segment, url)), 255)
		}
	})
}
