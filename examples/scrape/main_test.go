package main

import (
	"io"
	"net/http/httptest"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func Example() {
	main()
	// Unordered output:
	// {"name":"Brass lamp","price":"12.50","about":"Needs a polish."}
	// {"name":"Wool carpet","price":"340.00","about":"Seats two."}
	// {"name":"Oil jar","price":"4.00","about":"One of forty."}
}

func TestWrongPassword(t *testing.T) {
	shop := httptest.NewServer(newShop())
	defer shop.Close()
	assert.EqualError(t, scrape(t.Context(), io.Discard, shop.URL, "open barley"), "logging in: 403 Forbidden")
}

func TestDocumentWorksWithGoquery(t *testing.T) {
	page := &crawler.Page{Response: crawler.Response{Body: []byte("<meta charset=windows-1251><li>a<li>\xc4\xe0")}}
	doc, err := page.Document()
	require.NoError(t, err)
	assert.Equal(t, "Да", goquery.NewDocumentFromNode(doc).Find("li").Last().Text())
}
