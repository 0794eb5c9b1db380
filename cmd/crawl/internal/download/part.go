package download

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
)

// A part is an unfinished download. It has two hidden files. One holds the bytes so
// far. The other holds the progress: the format, the size and the checksum of those
// bytes, and then their version as JSON.
//
// Neither is synced as it grows. A power cut may damage them, and the checksum shows that.
type part struct {
	root     *os.Root
	name     string
	data     *os.File // It is nil once the part is finished.
	progress *os.File // It is locked, so that two crawls never write one part.

	version version
	size    int64  // The number of bytes so far.
	sum     uint32 // Their CRC-32.
}

// These are the offsets in a progress file. Its first byte is the format.
const (
	sizeOffset    = 1
	sumOffset     = sizeOffset + 8
	versionOffset = sumOffset + 4
)

var errBusy = errors.New("another crawl is downloading it to the same folder")

func partName(url string) string { return folder.Hidden("parts", url) }

// findPart opens the part of a URL, or returns nil if there is none.
func (f *Folder) findPart(url string) (*part, error) {
	p, err := f.openPart(url, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return p, err
}

// createPart opens the part of a URL, which it creates if need be.
func (f *Folder) createPart(url string) (*part, error) {
	if err := f.root.MkdirAll(path.Dir(partName(url)), 0o777); err != nil {
		return nil, err
	}
	return f.openPart(url, os.O_RDWR|os.O_CREATE)
}

// openPart opens the progress file with flag, and then the bytes. A part that cannot be resumed is empty.
func (f *Folder) openPart(url string, flag int) (_ *part, err error) {
	p := &part{root: f.root, name: partName(url)}
	p.progress, err = f.root.OpenFile(p.progressName(), flag, 0o666)
	if err != nil {
		return nil, err
	}
	if !p.lock() {
		return nil, errors.Join(&crawler.Error{Err: crawler.Transient(errBusy)}, p.progress.Close())
	}
	p.data, err = f.root.OpenFile(p.name, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, errors.Join(err, p.progress.Close())
	}
	if err := p.load(); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *part) progressName() string { return p.name + ".progress" }

// lock also fails if the crawl that had the lock has removed the file meanwhile.
func (p *part) lock() (ok bool) {
	if err := folder.TryLock(p.progress); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return false
	}
	opened, openedErr := p.progress.Stat()
	named, namedErr := p.root.Lstat(p.progressName())
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// load reads the progress. If that is damaged, or claims more bytes than there are, the part stays empty.
func (p *part) load() error {
	saved, err := io.ReadAll(p.progress)
	if err != nil {
		return err
	}
	info, err := p.data.Stat()
	if err != nil {
		return err
	}
	if len(saved) < versionOffset || saved[0] != format {
		return nil
	}
	size := binary.BigEndian.Uint64(saved[sizeOffset:])
	hasVersion := json.Unmarshal(saved[versionOffset:], &p.version) == nil
	if hasVersion && size <= uint64(info.Size()) {
		p.size = int64(size)
		p.sum = binary.BigEndian.Uint32(saved[sumOffset:])
	}
	return nil
}

// canResume reports whether a request may ask for only the rest. p may be nil.
func (p *part) canResume() bool { return p != nil && p.size > 0 && p.version.IfRange != "" }

// content returns a reader of the bytes so far.
func (p *part) content() io.Reader { return io.NewSectionReader(p.data, 0, p.size) }

// restart empties the part, to receive v.
func (p *part) restart(v version) error {
	p.version = v
	p.size = 0
	p.sum = 0
	described, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if err := errors.Join(p.progress.Truncate(0), p.data.Truncate(0)); err != nil {
		return err
	}
	_, err = p.progress.WriteAt(append(p.encodeProgress(), described...), 0)
	return err
}

func (p *part) encodeProgress() []byte {
	b := []byte{format}
	b = binary.BigEndian.AppendUint64(b, uint64(p.size))
	return binary.BigEndian.AppendUint32(b, p.sum)
}

// Write adds b, and then notes the progress, so that a killed process loses one write at most.
func (p *part) Write(b []byte) (int, error) {
	if n, err := p.data.WriteAt(b, p.size); err != nil {
		return n, err
	}
	p.size += int64(len(b))
	p.sum = crc32.Update(p.sum, crc32.IEEETable, b)
	_, err := p.progress.WriteAt(p.encodeProgress(), 0)
	return len(b), err
}

// verify reads the bytes back. If they are not those that were written, it empties the part.
func (p *part) verify() error {
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, p.content()); err != nil {
		return err
	}
	if sum.Sum32() != p.sum {
		return p.reject(errors.New("the part that was saved earlier is damaged"))
	}
	return nil
}

// reject empties the part, and returns the error that has the URL fetched again.
func (p *part) reject(cause error) error {
	if err := p.restart(version{}); err != nil {
		return err
	}
	return &crawler.Error{Err: crawler.Transient(fmt.Errorf("%w, so the download must start again", cause))}
}

// finish puts the bytes on the disk and closes their file, so that it can be renamed.
func (p *part) finish() error {
	data := p.data
	p.data = nil
	return errors.Join(data.Truncate(p.size), data.Sync(), data.Close())
}

// close removes the part's files, unless a later request can resume it. p may be nil.
func (p *part) close() (err error) {
	if p == nil {
		return nil
	}
	if p.data != nil {
		err = p.data.Close()
	}
	if p.data == nil || !p.canResume() {
		for _, name := range []string{p.name, p.progressName()} {
			if removeErr := p.root.Remove(name); !errors.Is(removeErr, fs.ErrNotExist) {
				err = errors.Join(err, removeErr)
			}
		}
	}
	return errors.Join(err, p.progress.Close())
}
