package chrome_test

import (
	"testing"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
)

// BenchmarkRender is the least that a page costs: a new tab and one request.
func BenchmarkRender(b *testing.B) {
	f := start(b, chrome.Options{WaitFor: "#done"})
	s := serve(b, crawlertest.Site{"/": script(`return (await fetch("/data")).text()`), "/data": text("data")})
	for b.Loop() {
		get(b, f, s.URL)
	}
}
