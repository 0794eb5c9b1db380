package diskfrontier

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/crawler/crawler/internal/wire"
)

// A change costs the commit this much memory, beyond its own bytes.
const (
	entryCost = 200      // This is for an entry next to other changed entries.
	pageCost  = 10 << 10 // This is for an entry alone on a page, which bbolt unpacks and rewrites.
)

// A txn is the write transaction that the calls between two commits share. It
// keeps its first error, after which it can only be rolled back.
type txn struct {
	tx        *bolt.Tx
	err       error
	size      int    // The commit will take about this much memory.
	granted   int    // It counts the leases handed out in this transaction.
	commitNow bool   // The transaction must be committed before the call returns.
	sum       uint64 // This is the checksum of the entries that bbolt has been given.

	meta, seen, memos, hostRecords, hostData, queues, leaseRecords, lost *table

	tables []*table
	timers *table           // Timers are read in order, so they are changed with put and not with set.
	hosts  map[string]*host // These hosts were used in this transaction.
}

func newTxn(tx *bolt.Tx) *txn {
	t := &txn{tx: tx, hosts: map[string]*host{}}
	// Keys that mostly arrive in order can fill their pages.
	t.meta = t.table(metaBucket, bolt.DefaultFillPercent)
	t.seen = t.table(seenBucket, 0.7)
	t.memos = t.table(memosBucket, 1)
	t.hostRecords = t.table(hostsBucket, bolt.DefaultFillPercent)
	t.hostData = t.table(hostDataBucket, 1)
	t.queues = t.table(queuesBucket, 0.9)
	t.leaseRecords = t.table(leasesBucket, 1)
	t.lost = t.table(lostBucket, bolt.DefaultFillPercent)
	t.timers = t.table(timersBucket, bolt.DefaultFillPercent)
	if t.err == nil {
		if sum := t.meta.get(sumKey); sum != nil {
			t.sum = uint64(t.firstNumber(sum))
		}
	}
	return t
}

func (t *txn) check(err error) {
	if t.err != nil || err == nil {
		return
	}
	if errors.Is(err, wire.ErrCorrupt) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	t.err = err
}

func (t *txn) commit() error {
	changed := t.size > 0
	for _, table := range t.tables {
		table.flush()
	}
	if t.err == nil && changed {
		t.check(t.meta.bucket.Put([]byte(sumKey), []byte(numberKey(int64(t.sum)))))
	}
	if t.err != nil || !changed {
		return errors.Join(t.err, t.tx.Rollback())
	}
	return t.tx.Commit()
}

// A table is a bucket whose changes wait in memory for the commit. bbolt splits
// no page before then, so keys that it got out of order would take quadratic time.
type table struct {
	txn     *txn
	bucket  *bolt.Bucket
	cursor  *bolt.Cursor      // Bucket.Get would allocate a cursor for each key.
	changes map[string][]byte // A nil value deletes the key.
	summer  summer
}

func (t *txn) table(name string, fill float64) *table {
	bucket, err := t.tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		t.check(err)
		return nil
	}
	bucket.FillPercent = fill
	opened := &table{txn: t, bucket: bucket, cursor: bucket.Cursor(), changes: map[string][]byte{}, summer: newSummer(name)}
	t.tables = append(t.tables, opened)
	return opened
}

// get returns nil for a missing key. The value is valid until the commit.
func (t *table) get(key string) []byte {
	if value, ok := t.changes[key]; ok {
		return value
	}
	if found, value := t.cursor.Seek([]byte(key)); string(found) == key {
		return value
	}
	return nil
}

// set deletes the key if value is nil.
func (t *table) set(key string, value []byte) {
	t.txn.size += len(key) + len(value) + entryCost
	t.changes[key] = value
}

// save is set for a value that is often as it was, so that an idle crawl writes nothing.
func (t *table) save(key string, value []byte) {
	if !bytes.Equal(t.get(key), value) {
		t.set(key, value)
	}
}

func (t *table) flush() {
	for _, key := range slices.Sorted(maps.Keys(t.changes)) {
		t.put([]byte(key), t.changes[key])
	}
}

// put gives a change to bbolt at once, and keeps the checksum right. It deletes
// the key if value is nil.
func (t *table) put(key, value []byte) {
	found, old := t.cursor.Seek(key)
	exists := bytes.Equal(found, key)
	if exists {
		t.txn.sum -= t.summer.of(key, old)
	}
	if value != nil {
		t.txn.sum += t.summer.of(key, value)
		t.txn.check(t.bucket.Put(key, value))
	} else if exists {
		t.txn.check(t.cursor.Delete())
	}
}

// textKey returns the table key for any text. Keeping the text, and not only a
// hash, puts a site's URLs side by side, so that a commit rewrites few pages.
func textKey(text string) string {
	const kept = 200
	if text != "" && len(text) <= kept {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	key := make([]byte, kept, kept+len(sum)) // It is longer than any text that is kept whole.
	copy(key, text)
	return string(append(key, sum[:]...))
}

// numberKey returns a table key that sorts as the numbers do.
func numberKey(numbers ...int64) string {
	key := make([]byte, 0, 16)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return string(key)
}

// firstNumber reads the start of what numberKey made.
func (t *txn) firstNumber(key []byte) int64 {
	if len(key) < 8 {
		t.check(wire.ErrCorrupt)
		return 0
	}
	return int64(binary.BigEndian.Uint64(key))
}

// A queue is first in, first out. Its items are those of the queues table from
// position head up to tail.
type queue struct{ serial, head, tail int64 }

func (q queue) empty() bool { return q.head == q.tail }

func (q queue) length() int64 { return q.tail - q.head }

func (q queue) append(b []byte) []byte {
	b = wire.AppendInt(b, q.serial)
	b = wire.AppendInt(b, q.head)
	return wire.AppendInt(b, q.tail)
}

func readQueue(r *wire.Reader) queue { return queue{r.Int64(), r.Int64(), r.Int64()} }

func (t *txn) enqueue(q *queue, name string, data []byte) {
	item := wire.AppendString(nil, name)
	item = wire.AppendString(item, data)
	t.queues.set(numberKey(q.serial, q.tail), item)
	q.tail++
}

func (t *txn) dequeue(q *queue) (name string, data []byte) {
	key := numberKey(q.serial, q.head)
	r := wire.NewReader(t.queues.get(key))
	name = r.Text()
	data = own(r.Bytes())
	t.check(r.Err())
	t.queues.set(key, nil)
	q.head++
	return name, data
}

// own copies b out of the file's memory.
func own(b []byte) []byte { return append([]byte(nil), b...) }
