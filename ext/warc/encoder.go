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

// builderMu prevents a data race in package uuid. gowarc sets one of its global
// variables for each new builder, and each new ID reads that variable.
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
		gowarc.WithBufferMaxMemBytes(math.MaxInt32)) // The body is in memory already, and a crash would leave temporary files behind.
	b.AddWarcHeader(gowarc.WarcRecordID, id)
	b.AddWarcHeaderTime(gowarc.WarcDate, date)
	b.AddWarcHeader(gowarc.ContentType, contentType)
	return b
}

// An encoder makes records. It compresses each one separately, so that a reader
// can start at any record. It is safe for concurrent use.
type encoder struct{ compressors sync.Pool }

func (e *encoder) info() ([]byte, error) {
	var out bytes.Buffer
	b := newBuilder(gowarc.Warcinfo, newID(), time.Now(), gowarc.ApplicationWarcFields)
	err := e.encode(&out, b, []byte(softwareLine+"\r\nformat: WARC File Format 1.1\r\n"))
	return out.Bytes(), err
}

// exchange returns the request's record and then the response's. For a 304,
// earlier is the response that it confirms, if the archive has it.
func (e *encoder) exchange(x *exchange, earlier *original) ([]byte, error) {
	var out bytes.Buffer
	requestID := newID()
	b := newBuilder(gowarc.Request, requestID, x.date, "application/http;msgtype=request")
	b.AddWarcHeader(gowarc.WarcTargetURI, x.url)
	b.AddWarcHeader(gowarc.WarcConcurrentTo, x.id)
	if x.method != http.MethodGet && x.method != http.MethodHead {
		b.AddWarcHeader(gowarc.WarcTruncated, "unspecified") // Its body may hold a password, and is left out.
	}
	if err := e.encode(&out, b, head(x.method+" "+weburl.PathAndQuery(x.url)+" HTTP/1.1", x.request)); err != nil {
		return nil, err
	}

	b = newBuilder(gowarc.Response, x.id, x.date, "application/http;msgtype=response")
	b.AddWarcHeader(gowarc.WarcTargetURI, x.url)
	if x.method != http.MethodGet {
		// pywb finds a response's method only if the later record names the earlier one.
		b.AddWarcHeader(gowarc.WarcConcurrentTo, requestID)
	}
	block := [][]byte{head(fmt.Sprintf("HTTP/1.1 %d %s", x.status, http.StatusText(x.status)), x.response), x.body}
	if x.status == http.StatusNotModified { // As a response, it would replay as an empty page.
		b.SetRecordType(gowarc.Revisit)
		b.AddWarcHeader(gowarc.WarcProfile, gowarc.ProfileServerNotModifiedV1_1)
	}
	if earlier != nil {
		b.AddWarcHeader(gowarc.WarcRefersTo, earlier.id)
		b.AddWarcHeader(gowarc.WarcRefersToTargetURI, x.url)
		b.AddWarcHeaderTime(gowarc.WarcRefersToDate, earlier.date)
		b.AddWarcHeader(gowarc.WarcPayloadDigest, earlier.digest)
		// pywb replays a revisit's own status and headers if it has any, and a
		// 304 shows nothing. With an empty block, it uses those of the original.
		block = nil
	}
	err := e.encode(&out, b, block...)
	return out.Bytes(), err
}

func (e *encoder) encode(out *bytes.Buffer, b gowarc.WarcRecordBuilder, block ...[]byte) error {
	for _, part := range block {
		if _, err := b.Write(part); err != nil {
			return errors.Join(err, b.Close())
		}
	}
	record, _, err := b.Build() // The warnings are about the site's own HTTP, which we must keep as it is.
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
