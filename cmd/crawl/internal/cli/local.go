package cli

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// localSites maps the host of a file URL to the folder that is its root. A lone
// root has the host "", as in file:///index.html.
type localSites map[string]string

// mount makes a site of each folder among paths, and one of all the files, rooted
// at the folder that they have in common. It returns their URLs.
func (l *localSites) mount(paths []string) (urls []string, err error) {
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
			files, missing = append(files, abs), append(missing, err)
		case !info.IsDir():
			files = append(files, abs)
		case !slices.Contains(folders, abs):
			if _, err := os.Stat(filepath.Join(p, "index.html")); err != nil {
				return nil, fmt.Errorf("a folder is crawled from its index.html; or name its files: %w", err)
			}
			folders = append(folders, abs)
		}
	}
	if len(paths) > 0 && len(missing) == len(paths) {
		return nil, missing[0]
	}

	*l = localSites{}
	alone := len(folders)+min(len(files), 1) == 1
	for _, folder := range folders {
		urls = append(urls, "file://"+l.add(folder, alone)+"/")
	}
	if len(files) > 0 {
		root := commonFolder(files)
		host := l.add(root, alone)
		for _, file := range files {
			name, err := filepath.Rel(root, file)
			if err != nil {
				return nil, err
			}
			urls = append(urls, "file://"+host+(&url.URL{Path: "/" + filepath.ToSlash(name)}).EscapedPath())
		}
	}
	return urls, nil
}

var notInHost = regexp.MustCompile(`[^a-z0-9]+`)

func (l localSites) add(root string, alone bool) (host string) {
	if !alone {
		name := strings.Trim(notInHost.ReplaceAllString(strings.ToLower(filepath.Base(root)), "-"), "-")
		host = fmt.Sprintf("site%d-%s", len(l)+1, name)
	}
	l[host] = root
	return host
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
