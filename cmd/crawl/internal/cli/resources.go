package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/cmd/crawl/internal/download"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/ext/mirror"
	"github.com/crawler/crawler/ext/warc"
	"github.com/crawler/crawler/internal/cleanup"
)

type handler = func(context.Context, *crawler.Page) error

// resources holds the fetcher, the outputs and the state that a crawl has open.
type resources struct {
	console *console
	inbox   *inbox
	logger  *slog.Logger

	options []crawler.Option
	fetcher crawler.Fetcher
	writers []handler
	outputs []output
	syncers []func() error
	closers []func() error

	// Each of these is nil unless a flag asks for it.
	store     *crawler.DirStore
	downloads *download.Folder
	browser   *chrome.Fetcher
	records   *recorder
	junk      *junkCount
}

func (r *resources) onClose(flag string, closer func() error) {
	r.closers = append(r.closers, func() error { return forFlag(flag, closer()) })
}

// An output is a folder or a file that the crawl saves pages in.
type output interface {
	Sync() error
	Close() error
}

func (r *resources) addOutput(flag string, o output) {
	r.outputs = append(r.outputs, o)
	r.syncers = append(r.syncers, func() error { return forFlag(flag, o.Sync()) })
	r.onClose(flag, o.Close)
}

// syncOutputs puts all that the outputs have saved on the disk. They sync at the
// same time, so that the file system can serve them with one trip to the disk.
func (r *resources) syncOutputs() error {
	var group errgroup.Group
	for _, sync := range r.syncers {
		group.Go(sync)
	}
	return group.Wait()
}

// closeAfter closes everything, in the opposite order to that of opening. It returns
// err, which ended the crawl and may be nil, with any new failure added on the same line.
func (r *resources) closeAfter(err error) error {
	for _, closer := range slices.Backward(r.closers) {
		err = cleanup.Join(err, closer())
	}
	if err != nil && strings.Contains(err.Error(), "\n") {
		return oneLineError{err}
	}
	return err
}

// A oneLineError has semicolons where [errors.Join] has put line breaks.
type oneLineError struct{ error }

func (e oneLineError) Error() string { return strings.ReplaceAll(e.error.Error(), "\n", "; ") }
func (e oneLineError) Unwrap() error { return e.error }

// forFlag says which flag an error is about. It returns nil if err is nil.
func forFlag(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

// open opens all that the flags ask for. The caller must call closeAfter, even if open fails.
func (r *resources) open(ctx context.Context, s *settings, t *targets) error {
	if err := r.openFetcher(ctx, s, t); err != nil {
		return err
	}
	if err := r.openOutputs(s, t); err != nil {
		return err
	}
	r.options = append(r.options, r.pruneOptions(s)...)
	if r.writers != nil {
		r.options = append(r.options, crawler.WithHandler(r.write))
	}
	// The state is opened last, so that --restart discards nothing if the rest
	// fails. It is then closed first, while its last commit can still sync the outputs.
	mayCarryOn := s.mayCarryOn()
	if s.state != "" {
		if err := r.useState(ctx, s, t); err != nil {
			return forFlag("state", err)
		}
	}
	if s.records.csv != "" {
		return forFlag("csv", r.startCSV(s, mayCarryOn))
	}
	return nil
}

func (r *resources) openOutputs(s *settings, t *targets) error {
	if s.markdown != "" {
		if err := r.openMarkdown(s); err != nil {
			return err
		}
	}
	if s.records.fields != nil {
		if err := r.openRecords(s); err != nil {
			return err
		}
	}
	if s.out != "" {
		if err := r.openStore(s); err != nil {
			return forFlag("out", err)
		}
	}
	if s.mirror != "" {
		if err := r.openMirror(s, t); err != nil {
			return forFlag("mirror", err)
		}
	}
	if s.warc != "" {
		if err := r.openArchive(s); err != nil {
			return forFlag("warc", err)
		}
	}
	if s.download != "" {
		return forFlag("download", r.openDownloads(s, t))
	}
	return nil
}

func (r *resources) openStore(s *settings) error {
	store, err := crawler.OpenDirStore(s.out)
	if err != nil {
		return err
	}
	r.store = store
	r.addOutput("out", store)
	r.options = append(r.options, crawler.WithStore(s.kept.store(store)))
	return nil
}

func (r *resources) openMirror(s *settings, t *targets) error {
	w, err := mirror.OpenWith(s.mirror, mirror.Options{NoScripts: s.noScripts})
	if err != nil {
		return err
	}
	r.addOutput("mirror", w)
	r.writers = append(r.writers, s.kept.pages(w.Handle))
	r.options = append(r.options, crawler.WithRedirectHandler(w.HandleRedirect))
	if !s.quiet {
		r.onClose("mirror", func() error { return r.printEntryPages(w, t.seeds) })
	}
	return nil
}

func (r *resources) openArchive(s *settings) error {
	w, err := warc.Open(s.warc)
	if err != nil {
		return err
	}
	r.addOutput("warc", w)
	if !s.given("assets") && s.mirror == "" && !s.quiet {
		r.console.say("crawl: the archive will have no style sheets or images; --assets adds them")
	}
	r.fetcher = s.kept.fetcher(w.Wrap(r.fetcher), r.fetcher)
	r.writers = append(r.writers, s.kept.pages(w.Handle))
	r.options = append(r.options, crawler.WithRedirectHandler(s.kept.redirects(w.HandleRedirect)))
	return nil
}

// printEntryPages names the file to open for each seed that redirects, because
// nobody can guess it from the seed. It looks at the first few seeds only.
func (r *resources) printEntryPages(site *mirror.Writer, seeds []seed) error {
	const maxSeeds = 10
	for _, seed := range seeds[:min(len(seeds), maxSeeds)] {
		file, target, err := site.Find(seed.url)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if target != seed.url {
			r.console.say(seed.url + " redirects; to browse the mirror, open " + file)
		}
	}
	return nil
}

// write gives the page to every writer, even if one cannot convert it.
func (r *resources) write(ctx context.Context, page *crawler.Page) error {
	var pageErr error
	for _, write := range r.writers {
		err := write(ctx, page)
		_, failsOnlyPage := errors.AsType[*crawler.Error](err)
		if err != nil && !failsOnlyPage {
			return err
		}
		pageErr = cmp.Or(pageErr, err)
	}
	return pageErr
}
