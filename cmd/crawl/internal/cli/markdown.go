package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/internal/text"
)

// markdownSettings holds the values of the flags that shape --markdown.
type markdownSettings struct {
	content string
	skip    []string
	options markdown.Options
}

func (s *markdownSettings) define(f *pflag.FlagSet) {
	f.StringVar(&s.content, "markdown-content", "main", "the `KIND` of content: main, clean or article")
	f.StringVar(&s.options.Selector, "markdown-select", "", "take the content from what matches `CSS`")
	f.StringVar(&s.options.Remove, "markdown-remove", "", "leave out what matches `CSS`, such as '.ad, #comments'")
	f.BoolVar(&s.options.NoLinkTargets, "markdown-no-links", false, "write links and images as their text")
	f.StringArrayVar(&s.skip, "markdown-skip", nil, "pass over `PAGES` that are noindex, or noncanonical; repeatable")
}

func (s *markdownSettings) parse() (markdown.Options, error) {
	opts := s.options
	for _, list := range s.skip {
		for kind := range strings.SplitSeq(list, ",") {
			switch strings.ToLower(strings.TrimSpace(kind)) {
			case "noindex":
				opts.SkipNoIndex = true
			case "noncanonical":
				opts.SkipNonCanonical = true
			default:
				return opts, fmt.Errorf("--markdown-skip: %q is neither noindex nor noncanonical", kind)
			}
		}
	}
	err := opts.Content.UnmarshalText([]byte(s.content))
	return opts, forFlag("markdown-content", err)
}

func (r *resources) openMarkdown(s *settings) error {
	opts, err := s.markdownShape.parse()
	if err != nil {
		return err
	}
	var write handler
	if s.markdown == standardOutput {
		write, err = r.markdownPrinter(opts, s.json)
	} else {
		write, err = r.markdownSaver(opts, s.markdown)
	}
	if err != nil {
		return forFlag("markdown", err)
	}
	r.junk = &junkCount{options: opts}
	r.writers = append(r.writers, s.kept.pages(func(ctx context.Context, page *crawler.Page) error {
		if err := write(ctx, page); err != nil {
			return err
		}
		return r.junk.add(page)
	}))
	return nil
}

func (r *resources) markdownSaver(opts markdown.Options, dir string) (handler, error) {
	w, err := markdown.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	r.addOutput("markdown", w)
	return w.Handle, nil
}

func (r *resources) markdownPrinter(opts markdown.Options, asJSON bool) (handler, error) {
	// Convert checks the options first, so bad ones are found before the state is opened or reset.
	_, err := markdown.Convert(context.Background(), &crawler.Page{}, opts)
	if _, isAboutPage := errors.AsType[*crawler.Error](err); err != nil && !isAboutPage {
		return nil, err
	}
	return func(ctx context.Context, page *crawler.Page) error {
		document, err := markdown.Convert(ctx, page, opts)
		if errors.Is(err, markdown.ErrSkipped) {
			return nil
		}
		if err != nil {
			return err
		}
		if !asJSON {
			return r.inbox.print(ctx, r.console.stdout, text.PrintableLines(string(document)))
		}
		line, err := markdownEvent(page.URL, string(document))
		if err != nil {
			return err
		}
		return r.inbox.print(ctx, r.console.stdout, line)
	}, nil
}

// markdownEvent returns the JSON for a document, in which the title takes the place of the front matter.
func markdownEvent(url, document string) (string, error) {
	frontMatter, body, _ := strings.Cut(document, "\n\n")
	_, fromTitle, _ := strings.Cut(frontMatter, "\ntitle: ")
	quoted, _, _ := strings.Cut(fromTitle, "\n")
	title, err := strconv.Unquote(quoted)
	if err != nil {
		return "", fmt.Errorf("reading the title in its front matter: %w", err)
	}
	return encodeLine(jsonMarkdown{jsonHead{"markdown", url}, title, body})
}

// A junkCount counts the pages that were written although --markdown-skip could have left them
// out. A wiki has many such views of each article. It is safe for concurrent use.
type junkCount struct {
	options       markdown.Options
	written, junk atomic.Int64
}

func (c *junkCount) add(page *crawler.Page) error {
	if !isHTML(&page.Response) {
		return nil
	}
	meta, err := page.Meta()
	if err != nil {
		return err
	}
	isCopy := meta.Canonical != "" && meta.Canonical != page.URL
	wasSkipped := (meta.NoIndex && c.options.SkipNoIndex) || (isCopy && c.options.SkipNonCanonical)
	if wasSkipped {
		return nil
	}
	c.written.Add(1)
	if meta.NoIndex || isCopy {
		c.junk.Add(1)
	}
	return nil
}

// summary returns a part of the summary if most pages are junk, and otherwise "".
func (c *junkCount) summary() string {
	written := int(c.written.Load())
	junk := int(c.junk.Load())
	if 2*junk <= written {
		return ""
	}
	return fmt.Sprintf("; noindex or not canonical: %d of %s in Markdown (--markdown-skip noindex,noncanonical)", junk, plural(written, "page"))
}
