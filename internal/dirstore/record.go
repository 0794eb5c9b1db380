package dirstore

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/wire"
)

// A record is binary because header values need not be UTF-8. Its format is
// part of the folder's version.
type record struct {
	httpget.Response // with the Body only if there is no file
	url              string
	file             string
	size             int
	sum              uint32
}

func (r *record) encode() []byte {
	b := wire.AppendString(nil, r.url)
	b = wire.AppendString(b, r.file)
	b = wire.AppendInt(b, r.size)
	b = wire.AppendInt(b, int64(r.sum))
	b = wire.AppendInt(b, r.Status)
	b = wire.AppendInt(b, r.FetchedAt.Unix())
	b = wire.AppendInt(b, r.FetchedAt.Nanosecond())
	b = wire.AppendString(b, r.Body)
	b = wire.AppendInt(b, len(r.Header))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		b = wire.AppendInt(wire.AppendString(b, name), len(r.Header[name]))
		for _, value := range r.Header[name] {
			b = wire.AppendString(b, value)
		}
	}
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func decodeRecord(data []byte) (r record, ok bool) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return r, false
	}
	in := wire.NewReader(data[:end])
	r = record{url: in.Text(), file: in.Text(), size: in.Int(), sum: uint32(in.Int64())}
	r.Status, r.FetchedAt, r.Body = in.Int(), time.Unix(in.Int64(), in.Int64()).UTC(), in.Bytes()
	r.Header = http.Header{}
	for range in.Count() {
		name := in.Text()
		for range in.Count() {
			r.Header[name] = append(r.Header[name], in.Text())
		}
	}
	return r, in.Err() == nil
}
