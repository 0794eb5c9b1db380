package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func Example() {
	main()
	// Unordered output:
	// {"Name":"Wool carpet","Price":"340.00"}
	// {"Name":"Oil jar","Price":"4.00"}
	// {"Name":"Silk slippers","Price":"18.00"}
	// {"Name":"Magic ring","Price":"99.00"}
	// {"Name":"Date box","Price":"2.50"}
	// {"Name":"Brass lamp","Price":"12.50"}
	// {"Name":"Clay lamp","Price":"3.00"}
	// {"Name":"Glass lamp","Price":"21.00"}
	// {"Name":"Tin lamp","Price":"5.00"}
	// {"Name":"Gold lamp","Price":"800.00"}
}

// The crawl has seven pages. Sessions of these lengths expire before API pages and before searches.
func TestEveryProductArrivesOnceThoughTheSessionExpires(t *testing.T) {
	want := slices.DeleteFunc(slices.Concat(inStock, secondHand), func(p product) bool { return p.Name == "Old rope" })
	var all sync.WaitGroup // The crawls mostly wait, so they all run at once.
	for pages := 1; pages < 7; pages++ {
		all.Go(func() {
			var logins atomic.Int32
			shop := newShop(pages)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.NotEqual(t, "/signout", r.URL.Path)
				if r.URL.Path == "/login" {
					logins.Add(1)
				}
				shop.ServeHTTP(w, r)
			}))
			defer server.Close()

			var out bytes.Buffer
			assert.NoError(t, scrape(t.Context(), json.NewEncoder(&out), server.URL, "open sesame"))
			var got []product
			for line := range strings.Lines(out.String()) {
				var p product
				assert.NoError(t, json.Unmarshal([]byte(line), &p))
				got = append(got, p)
			}
			assert.ElementsMatch(t, want, got, "sessions of %d pages", pages)
			assert.EqualValues(t, (7+pages-1)/pages, logins.Load(), "logins with sessions of %d pages", pages)
		})
	}
	all.Wait()
}

func TestWrongPassword(t *testing.T) {
	shop := startShop(4)
	defer shop.Close()
	assert.ErrorContains(t, scrape(t.Context(), json.NewEncoder(io.Discard), shop.URL, "open barley"), "the shop refused the password")
}

func TestDocumentWorksWithGoquery(t *testing.T) {
	page := &crawler.Page{Response: crawler.Response{Body: []byte("<meta charset=windows-1251><li>a<li>\xc4\xe0")}}
	doc, err := page.Document()
	require.NoError(t, err)
	assert.Equal(t, "Да", goquery.NewDocumentFromNode(doc).Find("li").Last().Text())
}
