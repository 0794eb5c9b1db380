package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/testenv"
)

func (b *bench) manuals(ctx context.Context) error {
	for _, manual := range testenv.Manuals()[:2] {
		if err := b.manual(ctx, manual); err != nil {
			return fmt.Errorf("%s: %w", manual.Package, err)
		}
	}
	return nil
}

func (b *bench) manual(ctx context.Context, manual testenv.Manual) (err error) {
	site, err := b.startNginx(ctx, manual.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.stop()) }()
	seed := site.url + "/index.html"

	colly := []string{b.path("colly"), seed}
	warmUp, err := b.measureOnce(ctx, site, "", colly)
	if err != nil {
		return err
	}
	list := site.url + strings.Join(warmUp.paths, "\n"+site.url)
	if err := os.WriteFile(b.path("list"), []byte(list), 0o666); err != nil {
		return err
	}

	rows := []struct {
		name    string
		command []string
	}{
		{"colly", colly},
		{"crawl", b.crawl(seed)},
		{"crawl --strategy mutex", b.crawl(seed, "--strategy=mutex")},
		{"crawl --strategy serial", b.crawl(seed, "--strategy=serial")},
		{`crawl --match 'deadlock \w+'`, b.crawl(seed, `--match=deadlock \w+`)},
		{`crawl --match '(?i)\w+@example\.com'`, b.crawl(seed, `--match=(?i)\w+@example\.com`)},
		{`crawl --match '\d{3}-\d{2}-\d{4}'`, b.crawl(seed, `--match=\d{3}-\d{2}-\d{4}`)},
		{`crawl --match '[A-Z]{20}\d'`, b.crawl(seed, `--match=[A-Z]{20}\d`)},
		{`crawl --match '\w+\s+\d{9}'`, b.crawl(seed, `--match=\w+\s+\d{9}`)},
		{"crawl --out", b.crawl(seed, "--out=out")},
		{"wget2, saving", []string{"wget2", "--quiet", "--recursive", "--level=1000", "--follow-tags=a", "--max-threads=16", seed}},
		{"floor: net/http on a known list", []string{b.path("floor"), b.path("list")}},
	}
	var commands [][]string
	for _, row := range rows {
		commands = append(commands, row.command)
	}
	results, err := b.measure(ctx, site, b.runs, "", commands...)
	if err != nil {
		return err
	}
	printHeading(manual.Package, "times colly's speed")
	for i, m := range results {
		note := fmt.Sprintf("%.1f", results[0].wall.Seconds()/m.wall.Seconds())
		if !slices.Equal(m.paths, warmUp.paths) {
			note += " (not the same pages)"
		}
		m.print(rows[i].name, note)
	}
	return nil
}
