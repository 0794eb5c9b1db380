package diskfrontier

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
	"slices"
)

// This file reads bbolt's pages without bbolt. bbolt trusts its file, so on a
// damaged one it can panic, read outside the file or loop for ever, and so can
// its own Tx.Check. Here every number is checked before it is used.

// The layout of a bbolt file. Its numbers are in the machine's byte order.
const (
	pageHeaderSize   = 16 // It holds the page's ID, kind, count of elements and count of extra pages.
	elementSize      = 16
	bucketHeaderSize = 16 // It starts with the ID of the bucket's root page.

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	boltMagic  = 0xED0CDAED
	noFreelist = 1<<64 - 1
)

func uint16At(b []byte, at int) uint64 { return uint64(binary.NativeEndian.Uint16(b[at:])) }
func uint32At(b []byte, at int) uint64 { return uint64(binary.NativeEndian.Uint32(b[at:])) }
func uint64At(b []byte, at int) uint64 { return binary.NativeEndian.Uint64(b[at:]) }

// A header is the start of page 0 or 1, which bbolt calls a meta page. Commits
// write the two in turn, and the newer one describes the file.
type header [80]byte

func (h *header) pageSize() uint64 { return uint32At(h[:], 24) }
func (h *header) mark() []byte     { return h[28:32] } // bbolt keeps these bytes and does not use them.
func (h *header) root() uint64     { return uint64At(h[:], 32) }
func (h *header) freelist() uint64 { return uint64At(h[:], 48) }
func (h *header) pages() uint64    { return uint64At(h[:], 56) }
func (h *header) commit() uint64   { return uint64At(h[:], 64) }

func (h *header) checksum() uint64 {
	sum := fnv.New64a()
	sum.Write(h[pageHeaderSize:72])
	return sum.Sum64()
}

func (h *header) valid() bool {
	return uint32At(h[:], 16) == boltMagic && uint64At(h[:], 72) == h.checksum() && h.pageSize() >= uint64(len(h))
}

func (h *header) setMark(mark string) {
	copy(h.mark(), mark)
	binary.NativeEndian.PutUint64(h[72:], h.checksum())
}

// readHeaders returns both headers. Bytes that the file lacks are zero.
func readHeaders(file io.ReaderAt, usualPageSize int) (headers [2]header, err error) {
	offset := int64(0)
	for i := range headers {
		if _, err := file.ReadAt(headers[i][:], offset); err != nil && err != io.EOF {
			return headers, err
		}
		offset = int64(usualPageSize)
		if headers[0].valid() {
			offset = int64(headers[0].pageSize())
		}
	}
	return headers, nil
}

// A pageReader walks the file's trees. Its memory is one bit for each page of
// the file, and one page for each level of a tree.
type pageReader struct {
	file   io.ReaderAt
	header *header
	size   uint64   // The number of pages that are in use and really in the file.
	used   []uint64 // A page's bit is set once something has pointed to it.
	count  uint64   // The number of those bits that are set.
	spare  [][]byte // Buffers that no walk is using.
}

// A visitFunc is given each entry of a tree. The slices are valid only during the call.
type visitFunc func(key, value []byte, isBucket bool) error

func newPageReader(file io.ReaderAt, h *header, fileSize int64) *pageReader {
	size := min(h.pages(), uint64(fileSize)/h.pageSize())
	return &pageReader{file: file, header: h, size: size, used: make([]uint64, size/64+1)}
}

// claim makes sure that only one thing points to a page. So no walk can loop.
func (r *pageReader) claim(id uint64) error {
	if id < 2 || id >= r.size || r.used[id/64]&(1<<(id%64)) != 0 {
		return damaged("page %d is out of range or used twice", id)
	}
	r.used[id/64] |= 1 << (id % 64)
	r.count++
	return nil
}

// read claims and returns a page, with the extra pages that belong to it.
func (r *pageReader) read(id uint64) (page []byte, err error) {
	if err := r.claim(id); err != nil {
		return nil, err
	}
	if last := len(r.spare) - 1; last >= 0 {
		page = r.spare[last]
		r.spare = r.spare[:last]
	}
	size := r.header.pageSize()
	page = slices.Grow(page[:0], int(size))[:size]
	if _, err := r.file.ReadAt(page, int64(id*size)); err != nil {
		return nil, err
	}
	if uint64At(page, 0) != id {
		return nil, damaged("page %d has the wrong ID", id)
	}
	extra := uint32At(page, 12)
	if extra == 0 {
		return page, nil
	}
	for i := range extra {
		if err := r.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	page = slices.Grow(page, int(extra*size))[:(1+extra)*size]
	_, err = r.file.ReadAt(page[size:], int64((id+1)*size))
	return page, err
}

// walkBucket visits the entries of the bucket that value describes. A small
// bucket has no page of its own, and its entries follow its header.
func (r *pageReader) walkBucket(value []byte, visit visitFunc) error {
	switch {
	case len(value) == bucketHeaderSize:
		return r.walk(uint64At(value, 0), nil, visit)
	case len(value) < bucketHeaderSize+pageHeaderSize, uint64At(value, 0) != 0,
		uint64At(value, bucketHeaderSize) != 0, uint16At(value, bucketHeaderSize+8) != leafPage:
		return damaged("a table has a wrong header")
	}
	return r.walkPage(value[bucketHeaderSize:], nil, visit)
}

// walk visits the entries under a page. Unless first is nil, it must be their first key.
func (r *pageReader) walk(id uint64, first []byte, visit visitFunc) error {
	page, err := r.read(id)
	if err != nil {
		return err
	}
	err = r.walkPage(page, first, visit)
	r.spare = append(r.spare, page)
	return err
}

// An element describes one key of a page. In a leaf the key has a value, and in a branch a child.
type element struct {
	keyAt              uint64 // The offset of the key in the page. The value follows the key.
	keySize, valueSize uint64
	isBucket           bool
	child              uint64 // The ID of the page below.
}

// elementAt reads the element at an offset in a page of the given kind.
func elementAt(page []byte, at int, kind uint64) element {
	if kind == branchPage {
		return element{
			keyAt:   uint64(at) + uint32At(page, at),
			keySize: uint32At(page, at+4),
			child:   uint64At(page, at+8),
		}
	}
	return element{
		isBucket:  uint32At(page, at) != 0,
		keyAt:     uint64(at) + uint32At(page, at+4),
		keySize:   uint32At(page, at+8),
		valueSize: uint32At(page, at+12),
	}
}

func (r *pageReader) walkPage(page, first []byte, visit visitFunc) error {
	wrong := func() error { return damaged("page %d has wrong content", uint64At(page, 0)) }
	kind := uint16At(page, 8)
	count := uint16At(page, 10)
	// The keys and values follow the elements, with no gaps.
	next := pageHeaderSize + count*elementSize
	knownKind := kind == leafPage || kind == branchPage
	mayBeEmpty := kind == leafPage && first == nil
	if !knownKind || next > uint64(len(page)) || (count == 0 && !mayBeEmpty) {
		return wrong()
	}
	var previous []byte
	for i := range int(count) {
		e := elementAt(page, pageHeaderSize+i*elementSize, kind)
		valueAt := e.keyAt + e.keySize
		end := valueAt + e.valueSize
		if e.keyAt != next || end > uint64(len(page)) {
			return wrong()
		}
		key := page[e.keyAt:valueAt]
		inOrder := bytes.Compare(previous, key) < 0
		startsWrongly := i == 0 && first != nil && !bytes.Equal(first, key)
		if !inOrder || startsWrongly {
			return wrong()
		}
		previous = key
		next = end

		var err error
		if kind == leafPage {
			err = visit(key, page[valueAt:end], e.isBucket)
		} else {
			err = r.walk(e.child, key, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFreelist runs after all walks. The list of free pages must hold exactly
// the pages that no tree uses, or a later commit could overwrite a used one.
func (r *pageReader) checkFreelist() error {
	if r.header.freelist() == noFreelist {
		return nil // bbolt makes the list again from the trees.
	}
	page, err := r.read(r.header.freelist())
	if err != nil {
		return err
	}
	count := uint16At(page, 10)
	ids := page[pageHeaderSize:]
	if count == 0xFFFF { // A long list starts with its length.
		count = uint64At(ids, 0)
		ids = ids[8:]
	}
	if uint16At(page, 8) != freelistPage || count > uint64(len(ids)/8) || 2+r.count+count != r.size {
		return damaged("the list of free pages is wrong")
	}
	for i := range int(count) {
		if err := r.claim(uint64At(ids, 8*i)); err != nil {
			return err
		}
	}
	return nil
}
