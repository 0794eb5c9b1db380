package mirror_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
)

func TestAssetsThatScriptsLoad(t *testing.T) {
	const script = "text/javascript"
	site := crawlertest.Site{
		"/": {Body: `<img data-src=/i.png data-srcset="/i.png 2x"><img data-src="/a_{width}.png">` +
			`<iframe srcdoc="<img src=/i.png>"></iframe><svg><feImage href="/i.png"/></svg>` +
			`<script type=importmap>{"imports": {"lib": "/js/lib?v=1", "dir/": "/js/"}}</script>` +
			`<script type=module>import "/js/main.mjs"</script><script>// import "/js/main.mjs"</script>`},
		"/i.png":       typed("image/png", "png"),
		"/js/main.mjs": typed(script, `import a from './a'; export * from "/b.js"; import "lib"; import "./gone.js"; say("from './text'")`),
		"/js/a":        typed(script, ""),
		"/b.js":        typed(script, ""),
		"/js/lib?v=1":  typed(script, ""),
	}
	dir := t.TempDir()
	crawl(t, dir, site)
	for range 2 { // Close goes over the links again, and must change nothing.
		assert.Equal(t, bom+`<img data-src="i.png" data-srcset="i.png 2x"><img data-src="/a_{width}.png">`+
			`<iframe srcdoc="&lt;img src=&#34;i.png&#34;&gt;"></iframe><svg><feimage href="i.png"/></svg>`+
			`<script type=importmap>{"imports": {"lib": "./js/lib_v=1-#.js", "dir/": "/js/"}}</script>`+
			`<script type=module>import "./js/main.mjs"</script><script>// import "/js/main.mjs"</script>`,
			hash.ReplaceAllString(read(t, dir, "example.com/index.html"), "-#"))
		assert.Equal(t, `import a from "./a.js"; export * from "../b.js"; import "lib"; import "https://example.com/js/gone.js"; say("from './text'")`,
			read(t, dir, "example.com/js/main.mjs"))
		w, err := mirror.Open(dir)
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
}
