package diskfrontier

import (
	"errors"
	"fmt"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file is a bbolt database. Its values are in the encoding of package wire,
// and the numbers in its keys take eight bytes, big-endian.
const (
	metaBucket     = "crawler"  // the keys below
	seenBucket     = "seen"     // task key → record
	memosBucket    = "memos"    // serial number → memo
	hostsBucket    = "hosts"    // host name → host
	hostDataBucket = "hostdata" // serial number → host's data
	queuesBucket   = "queues"   // queue's serial number, position → item
	timersBucket   = "timers"   // Unix microseconds, serial number → task
	leasesBucket   = "leases"   // ID → lease

	versionKey  = "version"
	settingsKey = "settings"
	totalsKey   = "totals"

	version = "1"
)

var (
	errForeign = errors.New("the file is not a crawl's state")
	errInUse   = errors.New("the file is in use by another crawl")
)

// openFile opens or creates the database, once it is known to be ours.
func openFile(path string) (*bolt.DB, error) {
	info, err := os.Stat(path)
	isNew := err != nil || info.Mode().IsRegular() && info.Size() == 0
	if !isNew {
		if err := inspect(path, info); err != nil {
			return nil, err
		}
	}
	db, err := openBolt(path, false)
	if isNew && err != nil && !errors.Is(err, errInUse) {
		// A full disk leaves half a header, which the next Open would refuse.
		if info, statErr := os.Stat(path); statErr == nil && info.Size() > 0 {
			err = errors.Join(err, os.Truncate(path, 0))
		}
	}
	return db, err
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly:     readOnly,
		Timeout:      250 * time.Millisecond, // for the lock, which a process just killed may still hold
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
// change another program's database, and crashes on one that is cut short.
func inspect(path string, info os.FileInfo) error {
	if !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	db, err := openBolt(path, true)
	if err != nil {
		return err
	}
	return errors.Join(db.View(checkFormat), db.Close())
}

func checkFormat(tx *bolt.Tx) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("the file is cut short: it has %d of %d bytes", info.Size(), tx.Size())
	}
	if first, _ := tx.Cursor().First(); first == nil {
		return nil // its process ended before the first commit
	}
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil || meta.Get([]byte(versionKey)) == nil {
		return errForeign
	}
	if stored := string(meta.Get([]byte(versionKey))); stored != version {
		return fmt.Errorf("the file has format %q and this program reads format %q: use a newer version", stored, version)
	}
	return nil
}
