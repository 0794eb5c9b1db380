package frontier

import "github.com/crawler/crawler/internal/wire"

// A backlog is a first-in, first-out queue of keys with their data. Most of a
// large crawl's memory is here, so each entry is packed as its difference from
// the one before, which leaves the garbage collector no pointers to follow.
type backlog struct {
	packed     []byte
	pushedKey  string
	pushedData []byte
	poppedKey  string
	poppedData string
}

func (b *backlog) empty() bool { return len(b.packed) == 0 }

func (b *backlog) push(key string, data []byte) {
	b.packed = wire.AppendDelta(b.packed, b.pushedKey, key)
	b.packed = wire.AppendDelta(b.packed, b.pushedData, data)
	b.pushedKey = key
	b.pushedData = data
}

func (b *backlog) pop() (key string, data []byte) {
	r := wire.NewReader(b.packed)
	b.poppedKey = r.Delta(b.poppedKey)
	b.poppedData = r.Delta(b.poppedData)
	b.packed = r.Rest()
	key = b.poppedKey
	if b.poppedData != "" {
		data = []byte(b.poppedData)
	}
	if b.empty() {
		*b = backlog{} // An empty queue keeps no memory.
	}
	return key, data
}
