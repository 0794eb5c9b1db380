package cli

import (
	"github.com/spf13/pflag"

	"github.com/crawler/crawler/ext/markdown"
)

// markdownSettings holds the values of the flags that shape --markdown.
type markdownSettings struct {
	content string
	options markdown.Options
}

func (s *markdownSettings) define(f *pflag.FlagSet) {
	f.StringVar(&s.content, "markdown-content", "main", "the `KIND` of content: main, clean or article")
	f.StringVar(&s.options.Selector, "markdown-select", "", "take the content from what matches `CSS`")
	f.StringVar(&s.options.Remove, "markdown-remove", "", "leave out what matches `CSS`, such as '.ad, #comments'")
	f.BoolVar(&s.options.NoLinkTargets, "markdown-no-links", false, "write links and images as their text")
	f.BoolVar(&s.options.SkipNoIndex, "markdown-skip-noindex", false, "pass over pages that ask not to be indexed")
	f.BoolVar(&s.options.SkipNonCanonical, "markdown-skip-copies", false, "pass over pages that name another URL as canonical")
}
