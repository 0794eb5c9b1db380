package linkcheck

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/weburl"
)

// A site says where a check starts, and which URLs are inside it. The links of
// those pages are checked. It is safe for concurrent use.
type site struct {
	server  fsget.Server
	folders []folder // They are the server's, in the same order.
	seeds   []string // They are spelled as the user gave them, so they may hold credentials.
	urls    []string // These are the seeds as the crawl spells them.
	scope   func(seed, to *url.URL) bool

	mu    sync.Mutex
	hosts map[string]bool // The hosts of the seeds that are not in a folder.
	homes []*url.URL      // Those seeds themselves. Only a custom scope needs them.
}

type folder struct {
	fsget.Folder
	dir string

	// onDisk is the file URL of dir, if the folder is read from there and not published.
	onDisk string
}

func newSite(opts Options, seeds []string) (*site, error) {
	s := &site{scope: opts.Scope, hosts: map[string]bool{}}
	s.server.AsksHost = func(u string) bool { return opts.External || s.isSeedHost(u) }
	for _, f := range opts.Folders {
		if err := s.addFolder(f); err != nil {
			return nil, err
		}
	}
	if len(seeds) == 0 {
		for _, f := range s.folders {
			seeds = append(seeds, f.Base)
		}
	}
	if len(seeds) == 0 {
		return nil, errors.New("nothing to check: give a seed or a folder")
	}
	for _, seed := range seeds {
		if err := s.addSeed(seed, opts); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *site) addFolder(f Folder) error {
	base, err := fsget.ParseBase(f.BaseURL)
	switch {
	case err != nil:
		return fmt.Errorf("BaseURL: %w", err)
	case slices.ContainsFunc(s.folders, func(other folder) bool { return other.Base == base }):
		return fmt.Errorf("two folders are at %s: give each its own BaseURL", base)
	case f.FS == nil && f.Dir == "":
		return errors.New("a folder needs a Dir or an FS")
	case f.FS == nil:
		f.FS = os.DirFS(f.Dir)
	}
	added := folder{Folder: fsget.Folder{FS: f.FS, Base: base, CleanURLs: f.CleanURLs}, dir: f.Dir}
	if f.Dir != "" && weburl.IsFile(base) {
		abs, err := filepath.Abs(f.Dir)
		if err != nil {
			return err
		}
		added.onDisk = "file://" + (&url.URL{Path: path.Join("/", filepath.ToSlash(abs))}).EscapedPath() + "/"
	}
	s.folders = append(s.folders, added)
	s.server.Folders = append(s.server.Folders, added.Folder)
	return nil
}

func (s *site) addSeed(seed string, opts Options) error {
	u, _, err := weburl.ParseSeed(seed)
	if err != nil {
		return err
	}
	u = weburl.Normalizer(opts.Normalize).Apply(u)
	f := s.folderOf(u)
	switch {
	case f == nil && weburl.IsFile(u):
		return fmt.Errorf("seed %q: a local file needs a Folder", u)
	case f == nil:
		s.addHome(u)
	case f.Base == strings.TrimSuffix(u, "/")+"/":
		pages, err := f.pages(opts.Exclude)
		s.seeds = append(s.seeds, pages...)
		s.urls = append(s.urls, pages...)
		return err
	case f.File(u) != "":
		u = f.URL(f.File(u))
		seed = u
	}
	s.seeds = append(s.seeds, seed)
	s.urls = append(s.urls, u)
	return nil
}

// pages returns the URL of each HTML file that is not excluded.
func (f *folder) pages(exclude func(string) bool) (urls []string, _ error) {
	err := fs.WalkDir(f.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		isPage := slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(path.Ext(name)))
		if err != nil || entry.IsDir() || !isPage {
			return err
		}
		if u := f.URL(name); exclude == nil || !exclude(u) {
			urls = append(urls, u)
		}
		return nil
	})
	if err == nil && urls == nil {
		err = errors.New("it has no HTML file to check")
	}
	if err != nil {
		return nil, fmt.Errorf("the folder %s: %w", f.path("."), err)
	}
	return urls, nil
}

// has reports whether u leads to a file, perhaps after a redirect that adds a slash.
func (f *folder) has(u string) bool { return f.File(u) != "" || f.File(u+"/") != "" }

// path returns the path by which an editor can open one of the folder's files.
func (f *folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// addHome puts the surroundings of a seed inside the site.
func (s *site) addHome(seed string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[weburl.Site(weburl.Host(seed))] = true
	if home, err := url.Parse(seed); err == nil && s.scope != nil {
		s.homes = append(s.homes, home)
	}
}

// folderOf returns the folder that holds u, or nil.
func (s *site) folderOf(u string) *folder {
	if i := s.server.Holding(u); i >= 0 {
		return &s.folders[i]
	}
	return nil
}

// fromDisk returns the URL in a folder of a reference such as file:///usr/share/doc/a/b.html,
// which manuals that are read from disk have. It returns "" if no folder has that path.
func (s *site) fromDisk(ref string) string {
	for _, f := range s.folders {
		if rest, ok := strings.CutPrefix(ref, f.onDisk); ok && f.onDisk != "" {
			if u, err := weburl.NewBase(f.Base, nil).Resolve("./" + rest); err == nil {
				return u
			}
		}
	}
	return ""
}

func (s *site) isSeedHost(u string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hosts[weburl.Site(weburl.Host(u))]
}

func (s *site) has(u string) bool {
	switch {
	case s.server.Holds(u):
		return true
	case weburl.IsFile(u):
		return false
	case s.scope == nil:
		return s.isSeedHost(u)
	}
	s.mu.Lock()
	homes := s.homes
	s.mu.Unlock()
	to, err := url.Parse(u)
	return err == nil && slices.ContainsFunc(homes, func(home *url.URL) bool { return s.scope(home, to) })
}

// hasPathOf reports whether a folder on the host of u would hold it, if u had the
// folder's base in front of its path. The host's own home page does not count.
func (s *site) hasPathOf(u string) bool {
	path := strings.TrimPrefix(weburl.PathAndQuery(u), "/")
	return path != "" && slices.ContainsFunc(s.folders, func(f folder) bool {
		return weburl.Host(f.Base) == weburl.Host(u) && f.has(f.Base+path)
	})
}
