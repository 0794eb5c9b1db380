package diskfrontier

import (
	"errors"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file is a bbolt database. Its values are in the encoding of package wire,
// and the numbers in its keys take eight bytes, big-endian.
//
// Format 2 adds the mark, the checksum, the lost bucket, and fields at the end
// of some records. A record without those fields is still read, so Open only
// has to write the mark, the checksum and the version to a file of format 1.
const (
	metaBucket     = "crawler"  // It holds the keys below.
	seenBucket     = "seen"     // It maps a task's key to its record.
	memosBucket    = "memos"    // It maps a serial number to a memo.
	hostsBucket    = "hosts"    // It maps a host's name to the host.
	hostDataBucket = "hostdata" // It maps a serial number to a host's data.
	queuesBucket   = "queues"   // It maps a queue's serial number and a position to an item.
	timersBucket   = "timers"   // It maps Unix microseconds and a serial number to a task.
	leasesBucket   = "leases"   // It maps an ID to a lease.
	lostBucket     = "lost"     // It maps a task's key to Lease.Lost, unless that is 0.

	versionKey  = "version"
	settingsKey = "settings"
	totalsKey   = "totals"
	sumKey      = "sum"  // It holds the checksum of all other entries.
	openKey     = "open" // It is there from Open until Close, so it shows that a process died.

	version    = "2"
	oldVersion = "1"

	// The mark is this prefix and the version. It stands in both of bbolt's
	// headers, so that a file is known to be ours whichever page is damaged.
	markPrefix = "CRW"
)

// oldBuckets returns the buckets that every format has.
func oldBuckets() []string {
	return []string{metaBucket, seenBucket, memosBucket, hostsBucket, hostDataBucket, queuesBucket, timersBucket, leasesBucket}
}

var (
	errForeign = errors.New("the file is not a crawl's state")
	errInUse   = errors.New("the file is in use by another crawl")
)

// openFile opens or creates the database, once it is known to be ours and
// sound. It also returns the checksum of the entries.
func openFile(path string) (db *bolt.DB, sum uint64, err error) {
	info, err := os.Stat(path)
	isNew := err != nil || (info.Mode().IsRegular() && info.Size() == 0)
	if !isNew {
		if !info.Mode().IsRegular() {
			return nil, 0, errors.New("not a regular file")
		}
		sum, err = inspect(path)
		if err != nil {
			return nil, 0, err
		}
	}
	db, err = openBolt(path, false)
	if isNew && err != nil && !errors.Is(err, errInUse) {
		// A full disk leaves half a header, which the next Open would refuse.
		if info, statErr := os.Stat(path); statErr == nil && info.Size() > 0 {
			err = errors.Join(err, os.Truncate(path, 0))
		}
	}
	if err != nil {
		return nil, 0, err
	}
	if err := writeMark(path, db.Info().PageSize); err != nil {
		return nil, 0, errors.Join(err, db.Close())
	}
	return db, sum, nil
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly:     readOnly,
		Timeout:      250 * time.Millisecond, // A process that was just killed may still hold the lock.
		FreelistType: bolt.FreelistMapType,
		NoStatistics: true,
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errInUse
	case errors.Is(err, bolterrors.ErrInvalid):
		return nil, errForeign
	}
	return db, err
}

// inspect checks a file without writing to it. Opened for writing, bbolt may
// change another program's database, and may crash on a damaged one.
func inspect(path string) (sum uint64, err error) {
	// Opened for reading, bbolt looks only at the headers. Its lock keeps writers out.
	db, openErr := openBolt(path, true)
	if errors.Is(openErr, errInUse) {
		return 0, openErr
	}
	if openErr == nil {
		defer func() { err = errors.Join(err, db.Close()) }()
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	sum, err = verify(file, info.Size())
	if err != nil {
		return 0, err
	}
	return sum, openErr
}

// writeMark puts the mark in both headers. The caller holds bbolt's lock, and
// its next commit syncs the file.
func writeMark(path string, pageSize int) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	headers, err := readHeaders(file, pageSize)
	for i := 0; i < len(headers) && err == nil; i++ {
		if h := &headers[i]; h.valid() && string(h.mark()) != markPrefix+version {
			h.setMark(markPrefix + version)
			_, err = file.WriteAt(h[:], int64(i*pageSize))
		}
	}
	return err
}
