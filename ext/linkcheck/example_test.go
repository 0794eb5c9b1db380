package linkcheck_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"testing"
	"testing/fstest"

	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/ext/linkcheck/linkchecktest"
)

var site = fstest.MapFS{
	"index.html": {Data: []byte(`<h1 id="welcome">Welcome</h1> <a href="about.html">About</a>`)},
	"about.html": {Data: []byte(`<a href="/#welcome">Home</a>`)},
}

func TestLinks(t *testing.T) {
	linkchecktest.Folder(t, linkcheck.Folder{FS: site}, linkcheck.Options{})
	linkchecktest.Handler(t, http.FileServerFS(site), linkcheck.Options{})
}

func ExampleCheck() {
	folder := linkcheck.Folder{BaseURL: "https://example.com/", FS: fstest.MapFS{
		"index.html": {Data: []byte("<h1>Home</h1>\n<a href=about.html#team>Team</a>\n<img src=logo.png>")},
		"about.html": {Data: []byte("<a href=htps://go.dev/>Go</a>")},
	}}
	report, err := linkcheck.Check(context.Background(), linkcheck.Options{Folders: []linkcheck.Folder{folder}})
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// about.html:1: htps://go.dev/: mistyped scheme "htps": it should be http or https
	//
	// index.html:2: https://example.com/about.html#team: the page has no such anchor
	// index.html:3: https://example.com/logo.png: status 404 Not Found
}
