// Search prints each match of a pattern in the files under a folder.
//
//	go run ./examples/search [PATTERN FOLDER]
//
// With no arguments it searches two built-in files.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/url"
	"os"
	"regexp"
	"testing/fstest"

	"github.com/crawler/crawler"
)

func main() {
	log.SetFlags(0)
	pattern := `hello \w+`
	var files fs.FS = fstest.MapFS{
		"1.txt": {Data: []byte("hello world!")},
		"2.txt": {Data: []byte("hello my friend")},
	}
	if len(os.Args) == 3 {
		folder, err := os.OpenRoot(os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		pattern = os.Args[1]
		files = folder.FS()
	} else if len(os.Args) != 1 {
		log.Fatal("usage: search [PATTERN FOLDER]")
	}
	if err := search(context.Background(), os.Stdout, pattern, files); err != nil {
		log.Fatal(err)
	}
}

func search(ctx context.Context, out io.Writer, pattern string, files fs.FS) error {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	seeds, err := fileURLs(files)
	if err != nil {
		return err
	}
	c, err := crawler.New(
		crawler.WithFetcher(crawler.FSFetcher(files)),
		crawler.WithPattern(re),
		crawler.WithMaxDepth(0),              // these files, and not what they link to
		crawler.WithRobots(false),            // they are our own
		crawler.WithStrategy(crawler.Serial), // for matches in the order of the files
	)
	if err != nil {
		return err
	}

	events, stop := c.Subscribe() // before Run, so that none is missed
	defer stop()
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx, seeds...) }()

	var failures []error
	for event := range events {
		switch e := event.(type) {
		case *crawler.Found:
			if _, err := fmt.Fprintf(out, "%s %q\n", e.URL, e.Match); err != nil {
				failures = append(failures, err)
				stop()
			}
		case *crawler.Error:
			failures = append(failures, e)
		}
	}
	failures = append(failures, <-done)
	return errors.Join(failures...)
}

func fileURLs(files fs.FS) (urls []string, err error) {
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			urls = append(urls, (&url.URL{Scheme: "file", Path: "/" + name}).String())
		}
		return err
	})
	if err == nil && len(urls) == 0 {
		err = errors.New("the folder has no files")
	}
	return urls, err
}
