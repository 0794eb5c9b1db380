package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/testenv"
)

// A manualSite is one manual, served in one way.
type manualSite struct {
	bench  *bench // This copy has the environment that the server needs.
	server *nginx
	title  string
	seed   string
	pages  []string // Every run must read exactly these paths.
}

// eachManual serves the chosen manuals in each way, and calls measure for each.
func (b *bench) eachManual(ctx context.Context, ways []way, measure func(*manualSite) error) error {
	found := false
	for _, manual := range testenv.Manuals() {
		if !strings.Contains(manual.Package, b.only) {
			continue
		}
		found = true
		if _, err := os.Stat(filepath.Join(manual.Dir, "index.html")); err != nil {
			return fmt.Errorf("install %s: %w", manual.Package, err)
		}
		root := b.path(manual.Package)
		if err := copySite(manual.Dir, root); err != nil {
			return err
		}
		for _, w := range ways {
			if err := b.serveManual(ctx, root, w, measure); err != nil {
				return fmt.Errorf("%s, %s: %w", manual.Package, w.name, err)
			}
		}
		if err := os.RemoveAll(root); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("no manual's package has %q in its name", b.only)
	}
	return nil
}

func (b *bench) serveManual(ctx context.Context, root string, w way, measure func(*manualSite) error) (err error) {
	server, err := b.startNginx(ctx, root, w)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.stop()) }()
	own := *b
	own.env = server.environment(b.path("loopback.pem"))
	site := &manualSite{bench: &own, server: server, title: filepath.Base(root), seed: server.url + "/index.html"}

	warmUp, err := own.measureOnce(ctx, server, "", b.crawl(site.seed))
	if err != nil {
		return err
	}
	site.pages = warmUp.paths
	list := server.url + strings.Join(site.pages, "\n"+server.url)
	if err := os.WriteFile(b.path("list"), []byte(list), 0o666); err != nil {
		return err
	}
	return measure(site)
}

// take is the server's, and fails a run that read other pages than the first run did.
func (s *manualSite) take() (served, error) {
	got, err := s.server.take()
	if err == nil && !slices.Equal(got.paths, s.pages) {
		err = fmt.Errorf("not the same pages as crawl: it missed %s, and added %s", lacking(s.pages, got.paths), lacking(got.paths, s.pages))
	}
	return got, err
}

// lacking describes the paths of all that are not in the sorted list some.
func lacking(all, some []string) string {
	rest := slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		_, found := slices.BinarySearch(some, path)
		return found
	})
	return fmt.Sprint(len(rest), " ", rest[:min(len(rest), 5)])
}

// manuals prints a table for each manual and way, and then one of all the ratios.
func (b *bench) manuals(ctx context.Context) error {
	var ratios []string
	err := b.eachManual(ctx, []way{asOnTheWeb(), plainHTTP()}, func(site *manualSite) error {
		line, err := site.compare(ctx)
		ratios = append(ratios, line)
		return err
	})
	if err != nil {
		return err
	}
	printTableHead("manual", "served with", "pages", "crawl: speed ÷ colly's", "crawl: time ÷ the floor's",
		"library: time ÷ the floor's", "`--out`: speed ÷ wget2's")
	fmt.Print(strings.Join(ratios, ""))
	return nil
}

// compare prints the site's table, and returns its line in the table of ratios.
func (s *manualSite) compare(ctx context.Context) (string, error) {
	b := s.bench
	// The main ratios come from these three, so they run most often, and take turns.
	rivals, err := b.measure(ctx, s, 2*b.runs-1, "",
		[]string{b.path("floor"), b.path("list")}, b.crawl(s.seed), []string{b.path("colly"), s.seed})
	if err != nil {
		return "", err
	}
	libraries, err := b.measure(ctx, s, b.runs, "", []string{b.path("library"), s.seed}, []string{b.path("library"), "-ballast", s.seed})
	if err != nil {
		return "", err
	}
	wget2 := []string{
		"wget2", "--quiet", "--recursive", "--level=1000", "--max-threads=16", "--compression=gzip",
		"--ignore-tags=img,link,script,object,form,style", // The other rows read no assets.
		"--no-hsts", "--no-hpkp", "--no-ocsp", "--no-ocsp-stapling", "--ca-certificate=" + b.path("loopback.pem"), s.seed,
	}
	saving, err := b.measure(ctx, s, (b.runs+1)/2, "", b.crawl(s.seed, "--out=out"), wget2)
	if err != nil {
		return "", err
	}
	floor := rivals[0]
	crawl := rivals[1]
	colly := rivals[2]
	library := libraries[0]
	out := saving[0]
	saved := saving[1]

	printTableHead(s.title+"; "+s.server.name, "time s", "CPU s", "peak MB", "pages", "other URLs", "asked twice", "time ÷ the floor's", "CPU ÷ the floor's")
	for _, m := range []struct {
		name string
		measurement
	}{
		{"the floor", floor},
		{"`crawl`", crawl},
		{"the library, with no option", library},
		{"the same, with the ballast", libraries[1]},
		{"colly", colly},
		{"`crawl --out`", out},
		{"wget2, saving", saved},
	} {
		fmt.Printf("| %s | %.3f | %.2f | %.0f | %d | %d | %d | %.2f | %.2f |\n", m.name, m.wall.Seconds(), m.cpu.Seconds(),
			float64(m.peakBytes)/1e6, m.pages, m.others, m.duplicates, m.over(floor), m.cpu.Seconds()/floor.cpu.Seconds())
	}
	return fmt.Sprintf("| %s | %s | %d | %.1f | %.2f | %.2f | %.2f |\n", s.title, s.server.name, len(s.pages),
		colly.over(crawl), crawl.over(floor), library.over(floor), saved.over(out)), nil
}

// flags prints what the other strategies, and searching, cost on each manual.
func (b *bench) flags(ctx context.Context) error {
	flags := []string{
		"--strategy=mutex", "--strategy=serial",
		`--match=deadlock \w+`, `--match=(?i)\w+@example\.com`, `--match=\d{3}-\d{2}-\d{4}`, `--match=[A-Z]{20}\d`, `--match=\w+\s+\d{9}`,
	}
	head := []string{"time ÷ the time without the flag"}
	cells := make([]string, len(flags))
	err := b.eachManual(ctx, []way{asOnTheWeb()}, func(site *manualSite) error {
		commands := [][]string{b.crawl(site.seed)}
		for _, flag := range flags {
			commands = append(commands, b.crawl(site.seed, flag))
		}
		results, err := site.bench.measure(ctx, site, b.runs, "", commands...)
		if err != nil {
			return err
		}
		head = append(head, site.title)
		for i, m := range results[1:] {
			cells[i] += fmt.Sprintf(" %.1f |", m.over(results[0]))
		}
		return nil
	})
	if err != nil {
		return err
	}
	printTableHead(head...)
	for i, flag := range flags {
		fmt.Printf("| `%s` |%s\n", flag, cells[i])
	}
	return nil
}
