package diskfrontier

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
)

// ErrDamaged is wrapped by the error for a file that holds a crawl's state and
// has been damaged. Emptying or removing that file lets the crawl begin again.
// A file that is not known to be a crawl's state never gives this error.
//
// Some damage goes unnoticed. A file of format 1 has no checksum until it is first
// opened, so a changed value can pass. If its list of tables is destroyed, or any
// file is cut to less than 32 bytes, it is not known to be a crawl's state, and you
// must remove it yourself. Damage to an open file is found only by the next [Open].
var ErrDamaged = errors.New("the file is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func newerFormat(stored string) error {
	return fmt.Errorf("the file has format %q and this program reads format %q: use a newer version", stored, version)
}

// A summer gives each entry of one bucket a number. The file's checksum is the
// sum of those numbers, so a commit can update it from its changes alone.
type summer struct {
	table *crc32.Table
	seed  uint32
}

func newSummer(bucket string) summer {
	table := crc32.MakeTable(crc32.Castagnoli)
	return summer{table, crc32.Checksum([]byte(bucket), table)}
}

func (s summer) of(key, value []byte) uint64 {
	return uint64(len(key))<<32 | uint64(crc32.Update(crc32.Update(s.seed, s.table, key), s.table, value))
}

// verify reads all that is in use in a file, and returns the checksum of its entries.
func verify(file io.ReaderAt, size int64) (sum uint64, err error) {
	headers, err := readHeaders(file, os.Getpagesize())
	if err != nil {
		return 0, err
	}
	var newest *header
	marked := false
	for i := range headers {
		h := &headers[i]
		stored, ok := strings.CutPrefix(string(h.mark()), markPrefix)
		if ok && h.valid() && stored != version {
			return 0, newerFormat(stored)
		}
		marked = marked || ok
		if h.valid() && (newest == nil || h.commit() > newest.commit()) {
			newest = h
		}
	}
	var c contents
	if newest != nil {
		err = c.read(newPageReader(file, newest, size))
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		return 0, err
	}
	bothValid := headers[0].valid() && headers[1].valid()
	cutShort := newest != nil && uint64(size)/newest.pageSize() < newest.pages()
	isSoundAndEmpty := bothValid && err == nil && !cutShort && c.buckets == 0
	looksForeign := !marked && c.known < len(oldBuckets())-1 // Format 1 has no mark, and damage may have changed one name.
	switch {
	case isSoundAndEmpty && (!marked || newest.commit() <= 1):
		return 0, nil // Its process ended before the first commit.
	case !marked && c.version != "" && c.version != oldVersion && c.version != version:
		return 0, newerFormat(c.version)
	case looksForeign && cutShort:
		return 0, fmt.Errorf("%w, or is cut short", errForeign)
	case looksForeign:
		return 0, errForeign
	case cutShort:
		return 0, damaged("it is cut short, and has %d of %d bytes", size, newest.pages()*newest.pageSize())
	case !bothValid:
		// bbolt would go back to the other header, and silently undo a commit.
		return 0, damaged("one of its two headers is wrong")
	case err != nil:
		return 0, err
	}
	return c.sum, c.check()
}

// contents is what a walk of the whole file found.
type contents struct {
	buckets, known int // They count all buckets, and those that format 1 has.
	version        string
	hasTotals      bool
	storedSum      string
	sum            uint64
}

func (c *contents) read(r *pageReader) error {
	var inBuckets error // The walk goes on after such an error, because the other names show whose file it is.
	err := r.walk(r.header.root(), nil, func(name, value []byte, isBucket bool) error {
		c.buckets++
		for _, known := range oldBuckets() {
			if known == string(name) {
				c.known++
			}
		}
		if !isBucket {
			inBuckets = damaged("a table has a wrong header")
		} else if inBuckets == nil {
			inBuckets = r.walkBucket(value, c.visitor(string(name)))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case inBuckets != nil:
		return inBuckets
	}
	return r.checkFreelist()
}

func (c *contents) visitor(bucket string) visitFunc {
	summer := newSummer(bucket)
	return func(key, value []byte, isBucket bool) error {
		if isBucket {
			return damaged("a record has a wrong header")
		}
		if bucket == metaBucket {
			switch string(key) {
			case versionKey:
				c.version = string(value)
			case totalsKey:
				c.hasTotals = true
			case sumKey:
				c.storedSum = string(value)
				return nil
			}
		}
		c.sum += summer.of(key, value)
		return nil
	}
}

func (c *contents) check() error {
	switch {
	case c.known < len(oldBuckets()) || !c.hasTotals:
		return damaged("a part of it is missing")
	case c.version == oldVersion && c.storedSum == "":
		return nil
	case c.version != version:
		return damaged("its header has format %q and its content has format %q", version, c.version)
	case c.storedSum != numberKey(int64(c.sum)):
		return damaged("its checksum is wrong")
	}
	return nil
}
