package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

const maxSeedsFile = 256 << 20

// targets are what the arguments and --seeds name.
type targets struct {
	seeds  []seed
	hasURL bool
	local  localSites

	sharesHost bool // A seed is on the host of --base-url, and outside the folder.

	// server is nil if there is no local site, and in a check, which has its own.
	server *fsget.Server
}

type seed struct {
	given          string // The crawler gets this spelling, which may hold credentials.
	url            string // This is the canonical spelling.
	hasCredentials bool
}

// "localhost:8080" and "user:secret@host" seem to start with a scheme, but they do not.
var schemePrefix = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|(https?|file|ftp|mailto|javascript|data|about):)`)

func (s *settings) parseTargets(args []string) (*targets, error) {
	t := &targets{}
	anyPath := slices.ContainsFunc(args, isPath)
	var paths []string
	for _, arg := range args {
		var err error
		switch {
		case strings.TrimSpace(arg) == "":
			err = errors.New("an argument is empty")
		case anyPath && !schemePrefix.MatchString(arg):
			paths = append(paths, arg)
		default:
			err = t.addURL(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	urls, err := t.local.mount(paths, s)
	if err != nil {
		return nil, err
	}
	for _, url := range urls {
		t.seeds = append(t.seeds, seed{given: url, url: url})
	}
	if s.seedsFile != "" {
		if err := t.addSeedsFile(s.seedsFile); err != nil {
			return nil, fmt.Errorf("--seeds: %w", err)
		}
	}
	if len(t.seeds) == 0 {
		return nil, errors.New("give a URL or a PATH to crawl (see crawl --help)")
	}
	t.sharesHost = s.baseURL != "" && slices.ContainsFunc(t.seeds, func(s seed) bool {
		return t.local.shareHost(s.url) && t.local.holding(s.url) == nil
	})
	if len(t.local) > 0 && !s.check {
		t.server = s.newServer(t)
	}
	return t, nil
}

func isPath(arg string) bool {
	if schemePrefix.MatchString(arg) {
		return false
	}
	_, err := os.Stat(arg)
	return err == nil || strings.HasPrefix(arg, ".") || strings.HasPrefix(arg, "/")
}

func (t *targets) addURL(given string) error {
	given = strings.TrimSpace(given)
	if !schemePrefix.MatchString(given) {
		given = "https://" + given
	}
	url, user, err := weburl.ParseSeed(given)
	if err != nil {
		return err
	}
	if weburl.IsFile(url) {
		return fmt.Errorf("%s: give a local file or folder as a PATH, not as a URL", url)
	}
	t.seeds = append(t.seeds, seed{given: given, url: url, hasCredentials: user != nil})
	t.hasURL = true
	return nil
}

func (t *targets) addSeedsFile(name string) (err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	data, err := httpget.ReadAll(file, -1, maxSeedsFile)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	before := len(t.seeds)
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text.Decode(data, unicode.UTF8)))
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) // Files that were joined have a mark each.
		switch {
		case line == "" || line[0] == '#':
		case strings.ContainsAny(line, "\uFFFD\x00"):
			err = errors.New("not UTF-8: save the file as UTF-8")
		case strings.ContainsAny(line, " \t\"") || strings.ContainsAny(line[:1], "./"):
			err = fmt.Errorf("%.200q is not one URL and nothing else (write a space in a URL as %%20)", weburl.Redact(line))
		default:
			err = t.addURL(line)
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, i+1, err)
		}
	}
	if len(t.seeds) == before {
		return fmt.Errorf("%s lists no URL", name)
	}
	return nil
}

// routes returns the seeds that name a view of a script's own, as in /app#/users.
func (t *targets) routes() (urls []string) {
	for _, s := range t.seeds {
		if _, fragment, _ := strings.Cut(s.given, "#"); links.IsRoute(fragment) {
			urls = append(urls, s.url+"#"+fragment)
		}
	}
	return urls
}

func (t *targets) given() (seeds []string) {
	for _, s := range t.seeds {
		seeds = append(seeds, s.given)
	}
	return seeds
}
