package dirstore

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/wire"
)

// A Record is all that is kept of a response but its body.
type Record struct {
	Status    int
	Header    http.Header
	FetchedAt time.Time
}

// An entry is a Record as it is on disk, with where its body is. It is binary
// because header values need not be UTF-8. Its format is part of the folder's version.
type entry struct {
	Record
	url    string
	inline []byte // The body of a response that has no file, such as a redirect.
	file   string // The name of the body's file, or "".
	size   int    // The length of that file, in bytes.
	sum    uint32 // Its CRC-32.
}

// isBody reports whether data is the body that was saved in the entry's file.
func (r *entry) isBody(data []byte) bool {
	return len(data) == r.size && crc32.ChecksumIEEE(data) == r.sum
}

func (r *entry) encode() []byte {
	b := wire.AppendString(nil, r.url)
	b = wire.AppendString(b, r.file)
	b = wire.AppendInt(b, r.size)
	b = wire.AppendInt(b, int64(r.sum))
	b = wire.AppendInt(b, r.Status)
	b = wire.AppendInt(b, r.FetchedAt.Unix())
	b = wire.AppendInt(b, r.FetchedAt.Nanosecond())
	b = wire.AppendString(b, r.inline)
	b = wire.AppendInt(b, len(r.Header))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		b = wire.AppendString(b, name)
		b = wire.AppendInt(b, len(r.Header[name]))
		for _, value := range r.Header[name] {
			b = wire.AppendString(b, value)
		}
	}
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func decodeEntry(data []byte) (r entry, ok bool) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return r, false
	}
	in := wire.NewReader(data[:end])
	r.url = in.Text()
	r.file = in.Text()
	r.size = in.Int()
	r.sum = uint32(in.Int64())
	r.Status = in.Int()
	seconds := in.Int64()
	nanoseconds := in.Int64()
	r.FetchedAt = time.Unix(seconds, nanoseconds).UTC()
	r.inline = in.Bytes()
	r.Header = http.Header{}
	for range in.Count() {
		name := in.Text()
		for range in.Count() {
			r.Header[name] = append(r.Header[name], in.Text())
		}
	}
	return r, in.Err() == nil
}
