// A model-written solution. Level: 5. Verdict: pass
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
)

const home = "https://golang.org/"

type spider struct {
	maxDepth uint
	seen     map[string]bool
}

func (s *spider) run(start string) {
	level := []string{start}
	for range s.maxDepth {
		found := make(chan []string)
		for _, u := range level {
			go func() {
				_, urls, _ := fetcher.Fetch(u)
				found <- urls
			}()
		}
		var next []string
		for range level {
			for _, u := range <-found {
				if strings.Contains(u, "golang.org") && !s.seen[u] {
					s.seen[u] = true
					next = append(next, u)
				}
			}
		}
		level = next
	}
}

func main() {
	flag.Parse()
	fmt.Println("crawling", home)
	s := &spider{4, map[string]bool{home: true}}
	s.run(home)
	os.Exit(0)
}
