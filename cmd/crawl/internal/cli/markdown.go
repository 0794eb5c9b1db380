package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler/ext/markdown"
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
