package warc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"

	"github.com/crawler/crawler/internal/weburl"
)

// softwareLine starts the block of an archive's first record, and marks the file as ours.
const softwareLine = "software: github.com/crawler/crawler"

// builderMu guards a global of package uuid that gowarc sets for each new
// builder, and that each new ID reads.
var builderMu sync.Mutex

func newID() string {
	builderMu.Lock()
	defer builderMu.Unlock()
	return "<" + uuid.New().URN() + ">"
}

func newBuilder(kind gowarc.RecordType, id string, date time.Time, contentType string) gowarc.WarcRecordBuilder {
	builderMu.Lock()
	defer builderMu.Unlock()
	b := gowarc.NewRecordBuilder(kind, gowarc.WithAddMissingDigest(true), gowarc.WithSpecViolationPolicy(gowarc.ErrFail),
		gowarc.WithBufferMaxMemBytes(math.MaxInt32)) // a body is in memory already, and a crash would leave temporary files
	b.AddWarcHeader(gowarc.WarcRecordID, id)
	b.AddWarcHeaderTime(gowarc.WarcDate, date)
	b.AddWarcHeader(gowarc.ContentType, contentType)
	return b
}

// An encoder makes records, each a gzip member of its own so that a reader can
// seek to it. It is safe for concurrent use.
type encoder struct{ compressors sync.Pool }

func (e *encoder) info() ([]byte, error) {
	var out bytes.Buffer
	b := newBuilder(gowarc.Warcinfo, newID(), time.Now(), gowarc.ApplicationWarcFields)
	err := e.encode(&out, b, []byte(softwareLine+"\r\nformat: WARC File Format 1.1\r\n"))
	return out.Bytes(), err
}

// exchange returns the request's record and then the response's.
func (e *encoder) exchange(x *exchange) ([]byte, error) {
	var out bytes.Buffer
	responseID := newID()
	b := newBuilder(gowarc.Request, newID(), x.date, "application/http;msgtype=request")
	b.AddWarcHeader(gowarc.WarcTargetURI, x.url)
	b.AddWarcHeader(gowarc.WarcConcurrentTo, responseID)
	if err := e.encode(&out, b, head("GET "+weburl.PathAndQuery(x.url)+" HTTP/1.1", x.request)); err != nil {
		return nil, err
	}

	b = newBuilder(gowarc.Response, responseID, x.date, "application/http;msgtype=response")
	b.AddWarcHeader(gowarc.WarcTargetURI, x.url)
	if x.status == http.StatusNotModified { // as a response, it would replay as an empty page
		b.SetRecordType(gowarc.Revisit)
		b.AddWarcHeader(gowarc.WarcProfile, gowarc.ProfileServerNotModifiedV1_1)
	}
	err := e.encode(&out, b, head(fmt.Sprintf("HTTP/1.1 %d %s", x.status, http.StatusText(x.status)), x.response), x.body)
	return out.Bytes(), err
}

func (e *encoder) encode(out *bytes.Buffer, b gowarc.WarcRecordBuilder, block ...[]byte) error {
	for _, part := range block {
		if _, err := b.Write(part); err != nil {
			return errors.Join(err, b.Close())
		}
	}
	record, _, err := b.Build() // what it only warns of is the site's own HTTP
	if err != nil {
		return err
	}
	compressor, ok := e.compressors.Get().(*gzip.Writer)
	if !ok {
		compressor = gzip.NewWriter(nil)
	}
	defer e.compressors.Put(compressor)
	compressor.Reset(out)
	_, _, err = gowarc.NewMarshaler().Marshal(compressor, record, 0)
	return errors.Join(err, compressor.Close(), record.Close())
}
