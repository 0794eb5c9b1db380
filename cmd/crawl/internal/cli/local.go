package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/fsget"
)

// A localSite is a folder that stands for a site. Without --base-url, a lone one is
// at file:///, and each of several has a made-up host.
type localSite struct {
	fsget.Folder
	root  string // The folder's absolute path.
	shown string // Its path for messages. It is relative if the user's was.
}

type localSites []localSite

// mount makes a site of each folder among paths, and one of all the files, rooted
// at the folder that they have in common. It returns their URLs.
func (l *localSites) mount(paths []string, s *settings) (urls []string, err error) {
	var folders, files []string
	var missing []error
	for _, p := range paths {
		abs, err := filepath.Abs(p)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(p)
		switch {
		case err != nil: // If other paths exist, this one is only a URL that fails.
			files = append(files, abs)
			missing = append(missing, err)
		case !info.IsDir():
			files = append(files, abs)
		case !slices.Contains(folders, abs):
			if _, err := os.Stat(filepath.Join(p, "index.html")); err != nil && !s.check {
				return nil, fmt.Errorf("a folder is crawled from its index.html; or name its files: %w", err)
			}
			folders = append(folders, abs)
		}
	}
	if len(paths) > 0 && len(missing) == len(paths) {
		return nil, missing[0]
	}

	roots := folders
	if len(files) > 0 {
		roots = append(roots, commonFolder(files))
	}
	if err := l.publish(roots, s, !slices.ContainsFunc(paths, filepath.IsAbs)); err != nil {
		return nil, err
	}
	for i := range folders {
		urls = append(urls, (*l)[i].Base)
	}
	for _, file := range files {
		site := (*l)[len(folders)]
		name, err := filepath.Rel(site.root, file)
		if err != nil {
			return nil, err
		}
		urls = append(urls, site.Base+(&url.URL{Path: "/" + filepath.ToSlash(name)}).EscapedPath()[1:])
	}
	return urls, nil
}

var notInHost = regexp.MustCompile(`[^a-z0-9]+`)

// publish gives each root its URL.
func (l *localSites) publish(roots []string, s *settings, showRelative bool) error {
	base, err := s.publishedAt()
	switch {
	case err != nil:
		return err
	case len(roots) == 0 && s.cleanURLs:
		return errors.New("--clean-urls needs a PATH: it says how a folder is served")
	case len(roots) != 1 && s.baseURL != "":
		return errors.New("--base-url needs exactly one folder as a PATH: it says where that folder is published")
	}
	for i, root := range roots {
		if len(roots) > 1 {
			name := strings.Trim(notInHost.ReplaceAllString(strings.ToLower(filepath.Base(root)), "-"), "-")
			base = fmt.Sprintf("file://site%d-%s/", i+1, name)
		}
		site := localSite{Folder: fsget.Folder{FS: os.DirFS(root), Base: base, CleanURLs: s.cleanURLs}, root: root, shown: root}
		// If there is no relative path, the absolute one serves as well.
		if here, err := os.Getwd(); err == nil && showRelative {
			if relative, err := filepath.Rel(here, root); err == nil {
				site.shown = relative
			}
		}
		*l = append(*l, site)
	}
	return nil
}

func (s *settings) publishedAt() (string, error) {
	given := strings.TrimSpace(s.baseURL)
	if given != "" && !strings.ContainsAny(given[:1], "/.") && !schemePrefix.MatchString(given) {
		given = "https://" + given // As in an argument, no scheme means https.
	}
	base, err := fsget.ParseBase(given)
	return base, forFlag("base-url", err)
}

// holding returns the site that u leads into, or nil.
func (l localSites) holding(u string) *localSite {
	for i := range l {
		if l[i].Holds(u) {
			return &l[i]
		}
	}
	return nil
}

// shareHost reports whether u is on the host where one of the folders is published.
func (l localSites) shareHost(u string) bool {
	return slices.ContainsFunc(l, func(site localSite) bool { return site.SharesHost(u) })
}

func commonFolder(files []string) string {
	root := filepath.Dir(files[0])
	for _, file := range files {
		for root != filepath.Dir(root) && !strings.HasPrefix(file, root+string(filepath.Separator)) {
			root = filepath.Dir(root)
		}
	}
	return root
}
