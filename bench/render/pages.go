//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// pages are the HTML files of a saved site, by their paths. They are read here
// with none of the crawler's code, so that its mistakes cannot hide themselves.
type pages map[string]page

type page struct {
	words map[string]int
	links map[string]bool
}

func readPages(dir string) (pages, error) {
	saved := os.DirFS(dir)
	found := pages{}
	err := fs.WalkDir(saved, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".html" {
			return err
		}
		data, err := fs.ReadFile(saved, name)
		if err != nil {
			return err
		}
		_, withinHost, _ := strings.Cut(name, "/") // The host's folder names a port, which differs from run to run.
		found[withinHost], err = parsePage(data)
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no page was saved in %s", dir)
	}
	return found, err
}

var word = regexp.MustCompile(`[\pL\pN]+`)

func parsePage(data []byte) (page, error) {
	root, err := html.Parse(bytes.NewReader(data))
	if err != nil {
		return page{}, err
	}
	p := page{words: map[string]int{}, links: map[string]bool{}}
	for n := range root.Descendants() {
		isCode := n.Parent.Data == "script" || n.Parent.Data == "style" || n.Parent.Data == "noscript"
		if n.Type == html.TextNode && !isCode {
			for _, w := range word.FindAllString(n.Data, -1) {
				p.words[w]++
			}
		}
		for _, attr := range n.Attr {
			target, _, _ := strings.Cut(attr.Val, "#")
			if n.Data == "a" && attr.Key == "href" && target != "" {
				p.links[target] = true
			}
		}
	}
	return p, nil
}

// A loss counts missed words and links, and the pages that have any.
type loss struct{ pages, words, links int }

// missedOf counts what full has and ps lacks, page by page. It logs the first few such pages.
func (ps pages) missedOf(full pages, mode string) loss {
	const maxLogged = 3
	var missed loss
	for name, want := range full {
		got := ps[name]
		before := missed
		for w, count := range want.words {
			missed.words += max(0, count-got.words[w])
		}
		for link := range want.links {
			if !got.links[link] {
				missed.links++
			}
		}
		if missed == before {
			continue
		}
		missed.pages++
		if missed.pages <= maxLogged {
			log.Printf("%s misses something in %s", mode, name)
		}
	}
	return missed
}
