package links

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/text"
)

type served struct {
	types []string
	body  string
}

// oraclePages each name images. Their URLs show how the page was decoded and parsed.
func oraclePages() map[string]served {
	const russian = "<img src=\xc4\xe0>"
	html, script := []string{"text/html"}, []string{"text/javascript"}
	longScript := "<script>/*" + strings.Repeat("x", 1100) + "*/</script>"
	return map[string]served{
		"/late/":         {html, longScript + "<meta charset=utf-8><img src=menü>"},
		"/pragma/":       {html, longScript + `<meta http-equiv=content-type content="text/html;charset=koi8-r">` + russian},
		"/comment/":      {html, "<!-- <meta charset=gbk> --><meta charset=nonsense><meta charset=cp1251>" + russian},
		"/xml/":          {html, `<?xml version="1.0" encoding="koi8-r"?>` + russian},
		"/twice/":        {[]string{"text/html, text/html"}, "<img src=i>"},
		"/space/":        {[]string{"text/html charset=koi8-r"}, "<meta charset=cp1251>" + russian},
		"/semicolons/":   {[]string{"text/html;; charset=koi8-r"}, russian},
		"/quoted/":       {[]string{`text/html; x="a,b"; charset="koi8-r"`}, russian},
		"/last/":         {[]string{"text/plain", "text/html; charset=koi8-r"}, russian},
		"/kept/":         {[]string{"text/html; charset=koi8-r", "text/html"}, russian},
		"/plain/":        {[]string{"text/html", "text/plain"}, "<img src=never>"},
		"/css/":          {html, "<meta charset=utf-8><link rel=stylesheet href=s.css><p>x"},
		"/css/s.css":     {[]string{"text/css"}, "@charset \"windows-1251\"; p { background: url(\xc4\xe0) }"},
		"/template/":     {html, "<template><base href=/t/><img src=never></template><div><template shadowrootmode=open><img src=shadow></template></div><img src=i>"},
		"/others/":       {html, `<svg><use href="u#a"/><image href="i"/><script href="s"/></svg><table><tr background=r><td>x</table><iframe srcdoc="<img src=d>"></iframe>`},
		"/module/":       {html, `<script type=importmap>{"imports":{"bare":"./mapped"}}</script><script type=module>import "./app.js"</script>`},
		"/module/app.js": {script, `const r = /import ".\/never"/; import {go} from "./lib.js"; import "bare"`},
		"/module/lib.js": {script, `export * from "./deep"; export const go = () => import("./never")`},
		"/module/deep":   {script, ""},
		"/module/mapped": {script, ""},
	}
}

func TestAssetsAreWhatChromiumLoads(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skip("needs a browser: apt-get install chromium")
	}
	require.NoError(t, err)

	pages, frames := oraclePages(), ""
	var queue []string
	for path := range pages {
		if strings.HasSuffix(path, "/") {
			queue, frames = append(queue, path), frames+fmt.Sprintf("<iframe src=%s></iframe>", path)
		}
	}
	pages["/"] = served{[]string{"text/html"}, `<link rel=icon href="data:,">` + frames}
	var mu sync.Mutex
	loaded := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		loaded[r.RequestURI] = true
		w.Header()["Content-Type"] = pages[r.RequestURI].types
		_, err := w.Write([]byte(pages[r.RequestURI].body))
		assert.NoError(t, err)
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	browser := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+t.TempDir(),
		"--no-proxy-server", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--dump-dom", server.URL)
	browser.WaitDelay = 5 * time.Second
	output, err := browser.CombinedOutput()
	require.NoError(t, err, "%s", output)
	server.Close()

	found := map[string]bool{"/": true}
	for ; len(queue) > 0; queue = queue[1:] {
		found[queue[0]] = true
		file := pages[queue[0]]
		page := source(text.ContentType(http.Header{"Content-Type": file.types}), file.body)
		page.URL = site + queue[0]
		for _, asset := range both(t, page, true) {
			queue = append(queue, strings.TrimPrefix(asset.URL, site))
		}
	}
	assert.Equal(t, loaded, found)
}
