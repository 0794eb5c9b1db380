package warc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"

	"github.com/crawler/crawler/internal/folder"
)

var (
	errForeign  = errors.New("the file exists and is not an archive that this program wrote")
	errInUse    = errors.New("the file is in use by another crawl")
	errNoRecord = errors.New("not a WARC 1.1 record")
)

// A file is an archive that ends with a whole exchange, and is locked.
type file struct {
	os     *os.File
	size   int64
	synced int64 // This many bytes are known to be on the disk.
}

// openFile calls held for each response that the file has already.
func openFile(path string, held func(key)) (*file, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	osFile, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	f := &file{os: osFile}
	if err = lock(osFile); err == nil {
		err = f.scan(held)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), osFile.Close())
	}
	return f, nil
}

// append writes all of records or none.
func (f *file) append(records []byte) error {
	if _, err := f.os.WriteAt(records, f.size); err != nil {
		return errors.Join(err, f.os.Truncate(f.size))
	}
	f.size += int64(len(records))
	return nil
}

// sync puts at least the first size bytes on the disk. It may run beside append.
func (f *file) sync(size int64) error {
	if size == f.synced {
		return nil
	}
	err := f.os.Sync()
	if err == nil && f.synced == 0 { // The file's name may be new too.
		err = folder.SyncParent(f.os.Name())
	}
	if err == nil {
		f.synced = size
	}
	return err
}

func (f *file) close() error { return errors.Join(f.sync(f.size), f.os.Close()) }

// scan finds the end of the last whole exchange. It cuts off only what a write
// left unfinished: past other damage there may be records worth saving.
func (f *file) scan(held func(key)) error {
	info, err := f.os.Stat()
	if err != nil {
		return err
	}
	var (
		in           = bufio.NewReader(f.os) // gzip reads no further in it than it must
		decompressor gzip.Reader
	)
	for f.size < info.Size() {
		var header textproto.MIMEHeader
		var firstLine string
		if err = decompressor.Reset(in); err == nil {
			decompressor.Multistream(false)
			header, firstLine, err = readRecord(&decompressor)
		}
		switch {
		case f.size == 0 && (err != nil || firstLine != softwareLine):
			return errForeign
		case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
			return f.os.Truncate(f.size)
		case err != nil:
			return fmt.Errorf("the archive is damaged after byte %d: %w", f.size, err)
		case header.Get(gowarc.WarcType) == "request":
			continue
		}
		var status int
		if _, err := fmt.Sscanf(firstLine, "HTTP/1.1 %d", &status); err == nil {
			held(newKey(header.Get(gowarc.WarcTargetURI), status, header.Get(gowarc.WarcPayloadDigest)))
		}
		offset, err := f.os.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		f.size = offset - int64(in.Buffered())
	}
	return nil
}

// readRecord reads one gzip member, and returns the record's header and the
// first line of its block.
func readRecord(member io.Reader) (header textproto.MIMEHeader, firstLine string, err error) {
	const maxHead = 64 << 10 // room for the longest URL, several times over
	start, err := io.ReadAll(io.LimitReader(member, maxHead))
	if err == nil {
		_, err = io.Copy(io.Discard, member)
	}
	if err != nil {
		return nil, "", err
	}
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(start)))
	if version, err := lines.ReadLine(); err != nil || version != "WARC/1.1" {
		return nil, "", errNoRecord
	}
	if header, err = lines.ReadMIMEHeader(); err == nil {
		firstLine, err = lines.ReadLine()
	}
	if err != nil {
		return nil, "", errNoRecord
	}
	return header, firstLine, nil
}
