package warc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"

	"github.com/crawler/crawler/internal/folder"
)

var (
	errForeign  = errors.New("the file exists and is not an archive that this program wrote")
	errNoRecord = errors.New("not a WARC 1.1 record")
)

// A file is an open, locked archive. It always ends with a whole exchange.
type file struct {
	os     *os.File
	size   int64 // The offset of the end of the last whole exchange.
	synced int64 // The number of bytes that are known to be on the disk.
}

// openFile calls held for each response that the file has already.
func openFile(path string, held func(summary)) (*file, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	osFile, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	f := &file{os: osFile}
	err = folder.TryLock(osFile)
	if err == nil {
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

// scan finds the end of the last whole exchange, and cuts off what a crash left
// after it. Any other damage is an error, because good records may follow it.
func (f *file) scan(held func(summary)) error {
	info, err := f.os.Stat()
	if err != nil {
		return err
	}
	var (
		in           = bufio.NewReader(f.os) // With this, gzip reads no further than it must.
		decompressor gzip.Reader
		start        int64  // The record that is being read starts here.
		method       string // A response comes straight after its request, which has this method.
	)
	for f.size < info.Size() {
		var record recordHead
		err = decompressor.Reset(in)
		if err == nil {
			decompressor.Multistream(false)
			record, err = readRecord(&decompressor)
		}
		offset, seekErr := f.os.Seek(0, io.SeekCurrent)
		if seekErr != nil {
			return seekErr
		}
		offset -= int64(in.Buffered())
		if err != nil {
			return f.cutTail(err, start, offset, info.Size())
		}
		start = offset
		switch {
		case f.size == 0 && record.firstLine != softwareLine:
			return errForeign
		case record.warc.Get(gowarc.WarcType) == "request":
			method, _, _ = strings.Cut(record.firstLine, " ")
			continue
		}
		if s, ok := record.summary(); ok {
			s.method = method
			held(s)
		}
		f.size = offset
	}
	return nil
}

// cutTail handles the record at start, whose reading failed with cause at offset. A crash
// explains that in two cases: the file ends there, or only zeros follow. A power
// cut leaves zeros when the file's new size reached the disk and its data did not.
func (f *file) cutTail(cause error, start, offset, size int64) error {
	dataEnd, err := f.endOfData(size)
	if err != nil {
		return err
	}
	cutShort := errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF)
	// A whole record ends in its length, of four bytes, and three of them may be
	// zeros too. So fewer than four zeros prove nothing.
	zeroFilled := offset >= dataEnd && size-dataEnd >= 4
	switch {
	case f.size == 0 && dataEnd > 0:
		return errForeign
	case dataEnd == 0, cutShort, zeroFilled:
		// Damage can also make gzip take the records that follow for its own data.
		found, err := f.hasRecord(start+1, size)
		if err != nil {
			return err
		}
		if !found {
			return f.os.Truncate(f.size)
		}
	}
	return fmt.Errorf("the archive is damaged after byte %d: %w", f.size, cause)
}

// hasRecord reports whether a whole record lies between the offsets from and end.
func (f *file) hasRecord(from, end int64) (bool, error) {
	const gzipMagic = 0x1f8b08
	in := bufio.NewReader(io.NewSectionReader(f.os, from, end-from))
	lastThree := 0 // The last three bytes that were read, as one number.
	for offset := from; offset < end; offset++ {
		b, err := in.ReadByte()
		if err != nil {
			return false, err
		}
		lastThree = (lastThree&0xffff)<<8 | int(b)
		if lastThree != gzipMagic {
			continue
		}
		if member, err := gzip.NewReader(io.NewSectionReader(f.os, offset-2, end-offset+2)); err == nil {
			member.Multistream(false)
			if _, err := readRecord(member); err == nil {
				return true, nil
			}
		}
	}
	return false, nil
}

// endOfData returns the size of the file without the zeros at its end.
func (f *file) endOfData(size int64) (int64, error) {
	buf := make([]byte, 64<<10)
	for size > 0 {
		start := max(0, size-int64(len(buf)))
		block := buf[:size-start]
		if _, err := f.os.ReadAt(block, start); err != nil {
			return 0, err
		}
		if data := bytes.TrimRight(block, "\x00"); len(data) > 0 {
			return start + int64(len(data)), nil
		}
		size = start
	}
	return 0, nil
}

// A recordHead is the start of a record. For a response, firstLine and http are
// its status line and its headers.
type recordHead struct {
	warc      textproto.MIMEHeader
	firstLine string
	http      textproto.MIMEHeader
}

// readRecord reads one gzip member to its end, which checks its checksum.
func readRecord(member io.Reader) (r recordHead, err error) {
	const maxHead = 64 << 10 // This is several times the longest URL.
	start, err := io.ReadAll(io.LimitReader(member, maxHead))
	if err == nil {
		_, err = io.Copy(io.Discard, member)
	}
	if err != nil {
		return r, err
	}
	lines := textproto.NewReader(bufio.NewReader(bytes.NewReader(start)))
	if version, err := lines.ReadLine(); err != nil || version != "WARC/1.1" {
		return r, errNoRecord
	}
	r.warc, err = lines.ReadMIMEHeader()
	if err != nil {
		return r, errNoRecord
	}
	r.firstLine, err = lines.ReadLine()
	if err != nil {
		return r, errNoRecord
	}
	r.http, _ = lines.ReadMIMEHeader() // A site's headers may be odd or too long. We use those that were read.
	return r, nil
}

// summary reports false if the record holds no HTTP response.
func (r recordHead) summary() (s summary, ok bool) {
	if _, err := fmt.Sscanf(r.firstLine, "HTTP/1.1 %d", &s.status); err != nil {
		return s, false
	}
	s.url = r.warc.Get(gowarc.WarcTargetURI)
	s.id = r.warc.Get(gowarc.WarcRecordID)
	s.digest = r.warc.Get(gowarc.WarcPayloadDigest)
	s.location = r.http.Get("Location")
	if date, err := time.Parse(time.RFC3339Nano, r.warc.Get(gowarc.WarcDate)); err == nil {
		s.date = date
		s.version = versionOf(r.http.Get("Etag"), r.http.Get("Last-Modified"))
	}
	return s, true
}
