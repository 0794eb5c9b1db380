package download

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/filename"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

const (
	role   = "download"
	format = 1 // This is the version of records and parts. Those of any other version count as missing.
)

// A record says which version of a URL a finished file holds. If a record is lost
// or damaged, the only cost is that the file is downloaded again.
type record struct {
	Format int    `json:"format"`
	File   string `json:"file"`
	version
	ModTime   time.Time `json:"mod_time"` // With the size, it shows whether someone has edited the file.
	FetchedAt time.Time `json:"fetched_at"`
}

func recordName(url string) string { return folder.Hidden("downloads", url) }

// find returns the record of a URL, or nil if its file is missing or was edited.
func (f *Folder) find(url string) (*record, error) {
	data, err := f.folder.Read(recordName(url))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Format != format || !f.folder.Owns(role, url, r.File) {
		return nil, nil
	}
	if info, err := f.root.Lstat(r.File); err != nil || info.Size() != r.Size || !info.ModTime().Equal(r.ModTime) {
		return nil, nil
	}
	return &r, nil
}

// publish gives a whole part its final name. The bytes reach the disk first, so
// that not even a power cut leaves half a file under that name.
func (f *Folder) publish(page *crawler.Page, p *part) error {
	r := record{Format: format, version: p.version, FetchedAt: page.FetchedAt}
	r.Size = p.size
	if err := p.finish(); err != nil {
		return err
	}
	if modified, err := http.ParseTime(r.LastModified); err == nil {
		if err := f.root.Chtimes(p.name, time.Time{}, modified); err != nil {
			return err
		}
	}
	info, err := f.root.Lstat(p.name)
	if err != nil {
		return err
	}
	r.ModTime = info.ModTime()

	if r.File, err = f.folder.Claim(role, page.URL, filename.MediaExt(page.URL, text.MediaType(r.ContentType))); err != nil {
		return err
	}
	// The old record goes first, so that a crash cannot leave it describing the new file.
	if err := f.folder.Remove(recordName(page.URL)); err != nil {
		return err
	}
	if err := f.root.Rename(p.name, r.File); err != nil {
		return err
	}
	for name := r.File; f.opts.Durable && name != "."; name = path.Dir(name) {
		if err := folder.SyncParent(f.folder.Path(name)); err != nil {
			return err
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("the record of %s: %w", r.File, err)
	}
	return f.folder.AddRecord(folder.File{Name: recordName(page.URL), Data: data})
}
