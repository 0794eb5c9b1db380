// Extraction scores the Markdown of pages whose main content is known.
// docs/markdown.md has the figures.
//
//	go run ./extraction [-content clean] [-part all|tuning|held-out] [-each] pages.jsonl.gz
//
// Each line of the file is a JSON object with id, type, url, html and main_content. A
// page's score is the F1 of its lower-cased words against the marked content, without
// front matter, images and link targets. A page loses over half if its recall is
// below 0.5.
//
// The manual's figures are for 530 pages of the dev split of WCXB, with scripts, styles
// and metadata removed. The rules of Clean were chosen on 356 of them, where it scores
// 0.841. Over all 530, Main scores 0.789, Clean 0.835 and Article 0.766. Clean does
// worst on products (0.63), collections (0.71) and forums (0.74). CPU time includes
// parsing, which is about half of it under Clean. It is from one run on a quiet machine.
//
// A new rule that only raises the score must gain 0.01 on the held-out pages. That is
// why Clean judges each block alone: judging those with the same tag path together
// gains 0.004 at best.
package main

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
)

type sample struct {
	ID, Type, URL, HTML string
	MainContent         string `json:"main_content"`
}

// part puts a third of the pages aside, so that rules can be judged on pages
// that played no part in choosing them.
func (s sample) part() string {
	if crc32.ChecksumIEEE([]byte(s.ID))%3 == 0 {
		return "held-out"
	}
	return "tuning"
}

type tally struct {
	pages, lostHalf int
	f1              float64
	cpu             time.Duration
}

func main() {
	log.SetFlags(0)
	var opts markdown.Options
	flag.TextVar(&opts.Content, "content", markdown.Clean, "main, clean or article")
	part := flag.String("part", "all", "which pages to score: all, tuning or held-out")
	each := flag.Bool("each", false, "print each page's score too")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("extraction: want the path of pages.jsonl.gz")
	}
	if err := run(flag.Arg(0), opts, *part, *each); err != nil {
		log.Fatal("extraction: ", err)
	}
}

func run(path string, opts markdown.Options, part string, each bool) error {
	samples, err := load(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	tallies := map[string]tally{}
	for _, s := range samples {
		if part != "all" && part != s.part() {
			continue
		}
		text, cpu, err := convert(s, opts)
		if errors.As(err, new(*crawler.Error)) {
			log.Printf("page %s scores 0: %v", s.ID, err)
		} else if err != nil {
			return err
		}
		f1, recall := score(plain(text), s.MainContent)
		if each {
			fmt.Printf("%s %-13s F1 %.3f recall %.3f\n", s.ID, s.Type, f1, recall)
		}
		for _, group := range []string{"all", "part " + s.part(), "type " + s.Type} {
			t := tallies[group]
			t.pages++
			t.f1 += f1
			t.cpu += cpu
			if recall < 0.5 {
				t.lostHalf++
			}
			tallies[group] = t
		}
	}
	if len(tallies) == 0 {
		return fmt.Errorf("no page is in the part %q", part)
	}
	for _, group := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[group]
		n := float64(t.pages)
		fmt.Printf("%-19s %3d pages  F1 %.3f  %3d lose over half  %.1f ms of CPU a page\n", group, t.pages, t.f1/n, t.lostHalf, t.cpu.Seconds()*1000/n)
	}
	return nil
}

func load(path string) (samples []sample, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	lines, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(lines); ; {
		var s sample
		if err := decoder.Decode(&s); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return nil, err
		}
		samples = append(samples, s)
	}
}

// convert also returns the CPU time that the process spent, parsing included.
func convert(s sample, opts markdown.Options) (string, time.Duration, error) {
	page := &crawler.Page{URL: s.URL, Response: crawler.Response{
		Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}},
		Body:   []byte(s.HTML),
	}}
	var before, after syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &before); err != nil {
		return "", 0, err
	}
	text, err := markdown.Convert(context.Background(), page, opts)
	err = errors.Join(err, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return string(text), cpuTime(after) - cpuTime(before), err
}

func cpuTime(usage syscall.Rusage) time.Duration {
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A---\n.*?\n---\n`)
	image       = regexp.MustCompile(`!\[(?:\\.|[^\]\\])*\]\([^)\s]*\)`)
	linkTarget  = regexp.MustCompile(`\]\([^)\s]*\)`)
	word        = regexp.MustCompile(`[\pL\pN_]+`)
)

// plain leaves out the front matter, the images and the targets of links.
func plain(text string) string {
	text = frontMatter.ReplaceAllString(text, "")
	text = image.ReplaceAllString(text, " ")
	return linkTarget.ReplaceAllString(text, "]")
}

// score compares the words of two texts, counted with repeats.
func score(got, want string) (f1, recall float64) {
	gotWords := word.FindAllString(strings.ToLower(got), -1)
	wantWords := word.FindAllString(strings.ToLower(want), -1)
	left := map[string]int{}
	for _, w := range wantWords {
		left[w]++
	}
	shared := 0.0
	for _, w := range gotWords {
		if left[w] > 0 {
			left[w]--
			shared++
		}
	}
	if shared == 0 {
		return 0, 0
	}
	return 2 * shared / float64(len(gotWords)+len(wantWords)), shared / float64(len(wantWords))
}
