package frontier

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sort"

	"github.com/klauspost/compress/flate"

	"github.com/crawler/crawler/internal/wire"
)

// memoBlockSize is a compromise. Larger blocks compress better, but reading one
// memo means decompressing its whole block.
const memoBlockSize = 8 << 10

// A memoID names a memo in a memoLog. They count up from 1, and 0 means no memo.
type memoID uint32

// A memoLog keeps memos in compressed blocks. Under a depth limit they are most of
// a crawl's memory, few are ever read, and neighbours hold much the same links.
// A memo is never removed, not even when another replaces it. The zero value is empty.
type memoLog struct {
	blocks []memoBlock
	open   []byte // These memos follow the last block, and are not yet compressed.
	last   memoID

	// These are made when the first block is full, and are used again.
	writer *flate.Writer
	reader io.Reader
	buffer bytes.Buffer
}

type memoBlock struct {
	last   memoID // The block holds the memos after those of the block before, up to this one.
	packed []byte
}

func (l *memoLog) add(memo []byte) memoID {
	if l.last == math.MaxUint32 { // That many would need hundreds of gigabytes.
		panic("frontier: a Memory holds at most 4,294,967,295 memos")
	}
	if len(l.open) > 0 && len(l.open)+len(memo) > memoBlockSize {
		l.closeBlock()
	}
	l.open = wire.AppendString(l.open, memo)
	l.last++
	return l.last
}

func (l *memoLog) closeBlock() {
	var err error
	if l.writer == nil {
		l.writer, err = flate.NewWriter(nil, flate.BestSpeed)
		mustWork(err)
		l.reader = flate.NewReader(bytes.NewReader(nil))
	}
	l.buffer.Reset()
	l.writer.Reset(&l.buffer)
	_, err = l.writer.Write(l.open)
	mustWork(err)
	mustWork(l.writer.Close())
	l.blocks = append(l.blocks, memoBlock{l.last, bytes.Clone(l.buffer.Bytes())})
	l.open = l.open[:0]
	if cap(l.open) > 2*memoBlockSize { // One huge memo must not leave huge buffers.
		l.open = nil
		l.buffer = bytes.Buffer{}
	}
}

// get returns a copy of a memo.
func (l *memoLog) get(id memoID) []byte {
	i := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].last >= id })
	memos := l.open
	if i < len(l.blocks) {
		mustWork(l.reader.(flate.Resetter).Reset(bytes.NewReader(l.blocks[i].packed), nil))
		l.buffer.Reset()
		_, err := l.buffer.ReadFrom(l.reader)
		mustWork(err)
		memos = l.buffer.Bytes()
	}
	if i > 0 {
		id -= l.blocks[i-1].last
	}
	r := wire.NewReader(memos)
	for range id - 1 {
		r.Bytes()
	}
	return bytes.Clone(r.Bytes())
}

// mustWork is for steps that only move our own bytes in memory, and so cannot fail.
func mustWork(err error) {
	if err != nil {
		panic(fmt.Errorf("frontier: packing memos: %w", err))
	}
}
