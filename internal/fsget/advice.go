package fsget

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// An Advice is a failure that another setting of a [Folder] would have avoided.
type Advice struct {
	Err     error
	BaseURL string // It is the base that would help. If it is "", CleanURLs would.
}

func (a *Advice) Error() string { return a.Text("CleanURLs", fmt.Sprintf("BaseURL %q", a.BaseURL)) }
func (a *Advice) Unwrap() error { return a.Err }

// Text gives the failure and the advice, with the caller's words for the two settings.
func (a *Advice) Text(cleanURLs, baseURL string) string {
	if a.BaseURL == "" {
		return fmt.Sprintf("%v; %s finds its .html file", a.Err, cleanURLs)
	}
	return fmt.Sprintf("%v; %s looks for it in the folder", a.Err, baseURL)
}

// Advise returns err, which is why the folder has nothing at u. It makes that an
// [*Advice] if another setting would have found a file.
//
// A base moves a relative link along with its page, so it helps only a link that
// starts with a slash. linkedWith says whether a link to u starts with this path.
func (f Folder) Advise(u string, err error, linkedWith func(path string) bool) error {
	clean := f
	clean.CleanURLs = true
	if !f.CleanURLs && clean.File(u) != "" {
		return &Advice{Err: err}
	}
	if f.Base == Root && f.Holds(u) {
		if base := clean.baseFor(u, nil); base != "" && linkedWith(weburl.PathAndQuery(base)) {
			return &Advice{Err: err, BaseURL: weburl.PathAndQuery(base)}
		}
	}
	return err
}

// maxBaseDepth is the most segments that a guessed base has in its path.
const maxBaseDepth = 4

// baseFor returns the shortest base under which u would name one of the folder's
// files, or "". The folder's first page does not count, since any URL could be that.
// tops, unless it is nil, has the names at the top of the folder. It saves most lookups.
func (f Folder) baseFor(u string, tops map[string]bool) string {
	u, _, _ = strings.Cut(u, "?")
	end := len(weburl.Origin(u))
	for range maxBaseDepth + 1 {
		next := strings.IndexByte(u[end:], '/')
		if next < 0 {
			break
		}
		end += next + 1
		if end == len(u) {
			break
		}
		f.Base = u[:end]
		top, _, _ := strings.Cut(strings.TrimPrefix(pathOf(u), pathOf(f.Base)), "/")
		if tops != nil && !tops[top] {
			continue
		}
		for _, name := range []string{f.File(u), f.File(u + "/")} {
			if name != "" && name != "index.html" {
				return f.Base
			}
		}
	}
	return ""
}

// GuessBase returns the URL where the folder seems to be published, given the
// distinct URLs outside it that its pages name. It returns "" if there is no such
// sign, or if the folder has a host already.
func (f Folder) GuessBase(outside []string) (base string) {
	entries, err := fs.ReadDir(f.FS, ".")
	if err != nil || !weburl.IsFile(f.Base) {
		return ""
	}
	tops := map[string]bool{}
	for _, entry := range entries {
		tops[entry.Name()] = true
		tops[strings.TrimSuffix(entry.Name(), ".html")] = true
	}
	found := map[string]int{} // How many URLs would name a file, under each base.
	for _, u := range outside {
		if candidate := f.baseFor(u, tops); candidate != "" && !weburl.IsFile(u) {
			found[candidate]++
			lead := found[candidate] - found[base]
			if lead > 0 || (lead == 0 && candidate < base) {
				base = candidate
			}
		}
	}
	// Another site may have an /about/ too, so most of the URLs there must fit.
	named := 0
	for _, u := range outside {
		if strings.HasPrefix(u, base) && u != base {
			named++
		}
	}
	if 2*found[base] < named {
		return ""
	}
	return base
}
