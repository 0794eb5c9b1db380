package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/cmd/crawl/internal/download"
	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/ext/mirror"
	"github.com/crawler/crawler/ext/warc"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

type handler = func(context.Context, *crawler.Page) error

// resources holds the fetcher, the outputs and the state that a crawl has open.
type resources struct {
	console   *console
	options   []crawler.Option
	fetcher   crawler.Fetcher
	writers   []handler
	kept      keepList
	store     *crawler.DirStore
	downloads *download.Folder
	outputs   []output
	syncers   []func() error
	closers   []func() error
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

// close closes everything, in the opposite order to that of opening.
func (r *resources) close() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func forFlag(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

// open opens all that the flags ask for. The caller must call close, even if open fails.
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
	if s.state != "" {
		f, err := r.openState(ctx, s, t)
		if err != nil {
			return forFlag("state", err)
		}
		if disk, ok := f.(*diskfrontier.Frontier); ok && r.syncers != nil {
			disk.SyncFirst(r.syncOutputs)
		}
		r.options = append(r.options, crawler.WithFrontier(f))
	}
	return nil
}

func (r *resources) openOutputs(s *settings, t *targets) (err error) {
	r.kept = s.kept
	if s.markdown != "" {
		opts, err := s.markdownShape.parse()
		if err != nil {
			return err
		}
		w, err := markdown.Open(s.markdown, opts)
		if err != nil {
			return forFlag("markdown", err)
		}
		r.writers = append(r.writers, w.Handle)
		r.addOutput("markdown", w)
	}
	if s.out != "" {
		if r.store, err = crawler.OpenDirStore(s.out); err != nil {
			return forFlag("out", err)
		}
		r.options = append(r.options, crawler.WithStore(r.kept.store(r.store)))
		r.addOutput("out", r.store)
	}
	if s.mirror != "" {
		w, err := mirror.Open(s.mirror)
		if err != nil {
			return forFlag("mirror", err)
		}
		r.writers, r.options = append(r.writers, w.Handle), append(r.options, crawler.WithRedirectHandler(w.HandleRedirect))
		r.addOutput("mirror", w)
		if !s.quiet {
			r.onClose("mirror", func() error { return r.printEntryPages(w, t.seeds) })
		}
	}
	if s.warc != "" {
		w, err := warc.Open(s.warc)
		if err != nil {
			return forFlag("warc", err)
		}
		r.fetcher = r.kept.fetcher(w.Wrap(r.fetcher), r.fetcher)
		r.writers, r.options = append(r.writers, w.Handle), append(r.options, crawler.WithRedirectHandler(r.kept.redirects(w.HandleRedirect)))
		r.addOutput("warc", w)
	}
	if s.download != "" {
		return forFlag("download", r.openDownloads(s, t))
	}
	return nil
}

// printEntryPages names the file to open for each seed that redirects, because
// nobody can guess it from the seed. It looks at the first few seeds only.
func (r *resources) printEntryPages(site *mirror.Writer, seeds []seed) error {
	const maxSeeds = 10
	for _, seed := range seeds[:min(len(seeds), maxSeeds)] {
		file, target, err := site.Find(seed.url)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && target != seed.url {
			r.console.say(seed.url + " redirects; to browse the mirror, open " + file)
		}
	}
	return nil
}

// write gives the page to every writer, even if one cannot convert it.
func (r *resources) write(ctx context.Context, page *crawler.Page) (pageErr error) {
	if !r.kept.has(page.URL) {
		return nil
	}
	for _, write := range r.writers {
		err := write(ctx, page)
		if _, pageOnly := errors.AsType[*crawler.Error](err); err != nil && !pageOnly {
			return err
		}
		pageErr = cmp.Or(pageErr, err)
	}
	return pageErr
}
