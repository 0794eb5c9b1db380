package warc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// A Replay is a [crawler.Fetcher] that answers from a WARC file, with no network.
// Make one with [OpenReplay]. It is safe for concurrent use.
//
// A URL gets the last answer that the file has for a GET of it. A revisit record
// gets the body of the record that it refers to. A URL that is not in the file is
// an error that wraps [fs.ErrNotExist], which for robots.txt means that there is
// none. A record that is marked as truncated is an error too.
//
// A request with another method is an error. A [Writer] keeps no request's body, so
// two such requests for one URL cannot be told apart.
type Replay struct {
	file    *os.File
	answers map[string]*capture // This has one entry for each URL in the file.
}

// A capture is what the index keeps of a response or revisit record.
type capture struct {
	offset          int64
	id, url, digest string
	date            time.Time
	status          int // It is zero for a revisit that has no HTTP header.
	truncated       bool
	concurrentTo    string

	revisit             bool
	refersTo, refersURL string
	refersDate          time.Time
	original            *capture // This holds the body of a revisit, if the file has it.
}

// OpenReplay reads through a WARC 1.0 or 1.1 file from any program, plain or with
// each record gzipped, and notes where its answers are. It refuses a damaged file.
// The caller must close the Replay.
func OpenReplay(path string) (*Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("warc: %w", err)
	}
	r := &Replay{file: file}
	captures, err := r.scan()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("warc: %s: %w", path, err), file.Close())
	}
	r.answers = resolve(captures)
	return r, nil
}

// Close closes the file.
func (r *Replay) Close() error { return r.file.Close() }

// reader returns a reader of records. Gowarc keeps a record's block only under
// ErrWarn, but then it blanks a URL in angle brackets, which is how wget writes them.
func (r *Replay) reader(offset int64, policy gowarc.ErrorPolicy) (*gowarc.WarcFileReader, error) {
	builderMu.Lock() // A new reader sets the same global as a new builder.
	defer builderMu.Unlock()
	return gowarc.NewWarcFileReaderFromStream(io.NewSectionReader(r.file, 0, math.MaxInt64), offset,
		gowarc.WithSpecViolationPolicy(policy), gowarc.WithSkipParseBlock(),
		gowarc.WithAddMissingDigest(false), gowarc.WithFixDigest(false), gowarc.WithFixContentLength(false))
}

// scan returns the answers to GET requests, in the order of the file.
func (r *Replay) scan() (captures []*capture, err error) {
	info, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	reader, err := r.reader(0, gowarc.ErrIgnore)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	notGet := map[string]bool{} // This holds the IDs of other requests and of their answers.
	for end := int64(0); end == 0 || end < info.Size(); {
		record, err := reader.Next()
		if err == nil {
			err = r.checkMember(record)
		}
		var c *capture
		if err == nil {
			c, err = r.index(record, notGet)
		}
		if err := errors.Join(err, record.Close()); err != nil {
			return nil, fmt.Errorf("no whole WARC record after byte %d: %w", end, err)
		}
		if c != nil {
			captures = append(captures, c)
		}
		end = record.Offset + record.Size
	}
	var gets []*capture
	for _, c := range captures {
		if !notGet[c.id] && !notGet[c.concurrentTo] {
			gets = append(gets, c)
		}
	}
	return gets, nil
}

// checkMember refuses a gzip member that holds several records, because gowarc
// reads only the first. The last four bytes of a member give its plain size.
func (r *Replay) checkMember(record gowarc.Record) error {
	var magic [2]byte
	if _, err := r.file.ReadAt(magic[:], record.Offset); err != nil || string(magic[:]) != "\x1f\x8b" {
		return err
	}
	var size [4]byte
	if _, err := r.file.ReadAt(size[:], record.Offset+record.Size-int64(len(size))); err != nil {
		return err
	}
	const smallestRecord = 128
	header := record.WarcRecord.WarcHeader()
	length, err := header.GetInt64(gowarc.ContentLength)
	if err == nil && int64(binary.LittleEndian.Uint32(size[:])) > length+int64(len(header.String()))+smallestRecord {
		return errors.New("the records are not gzipped one by one: gunzip the file first")
	}
	return err
}

// index returns the capture in a record, or nil if the record is no HTTP answer.
func (r *Replay) index(record gowarc.Record, notGet map[string]bool) (*capture, error) {
	header := record.WarcRecord.WarcHeader()
	kind := record.WarcRecord.Type()
	var start strings.Builder
	var rest int64
	err := r.readBlock(record.Offset, func(block io.Reader) (err error) {
		const enough = int64(len("HTTP/1.1 200 "))
		if _, err := io.Copy(&start, io.LimitReader(block, enough)); err != nil {
			return err
		}
		rest, err = io.Copy(io.Discard, block)
		return err
	})
	if err != nil {
		return nil, err
	}
	length, err := header.GetInt64(gowarc.ContentLength)
	if err != nil {
		return nil, err
	}
	if int64(start.Len())+rest < length {
		return nil, io.ErrUnexpectedEOF
	}

	c := &capture{
		offset:       record.Offset,
		id:           header.Get(gowarc.WarcRecordID),
		url:          canonical(header.Get(gowarc.WarcTargetURI)),
		digest:       header.Get(gowarc.WarcPayloadDigest),
		truncated:    header.Has(gowarc.WarcTruncated) && kind != gowarc.Revisit,
		concurrentTo: header.Get(gowarc.WarcConcurrentTo),
		revisit:      kind == gowarc.Revisit,
		refersTo:     header.Get(gowarc.WarcRefersTo),
		refersURL:    canonical(header.Get(gowarc.WarcRefersToTargetURI)),
	}
	// A date that is missing or wrong stays zero, which means that it is not known.
	c.date, _ = header.GetTime(gowarc.WarcDate)
	c.refersDate, _ = header.GetTime(gowarc.WarcRefersToDate)
	if kind == gowarc.Request && !strings.HasPrefix(start.String(), "GET ") {
		notGet[c.id] = true
		notGet[c.concurrentTo] = true
		delete(notGet, "") // A record may lack either field.
	}
	var version string
	_, err = fmt.Sscanf(start.String(), "HTTP/%s %d", &version, &c.status)
	isHTTPResponse := kind == gowarc.Response && err == nil
	if !isHTTPResponse && !c.revisit {
		return nil, nil
	}
	return c, nil
}

// canonical spells a URL as the crawler does. Some programs put it in angle brackets.
func canonical(url string) string {
	url = strings.TrimSuffix(strings.TrimPrefix(url, "<"), ">")
	if parsed, _, err := weburl.ParseSeed(url); err == nil {
		return parsed
	}
	return url
}

// resolve finds the original of each revisit, and returns the last capture of each URL.
func resolve(captures []*capture) map[string]*capture {
	type moment struct {
		url  string
		unix int64
	}
	byID := map[string]*capture{}
	byDigest := map[string]*capture{}
	byMoment := map[moment]*capture{}
	for _, c := range captures {
		if !c.revisit && c.status != http.StatusNotModified {
			byID[c.id] = c
			byDigest[c.digest] = c
			byMoment[moment{c.url, c.date.Unix()}] = c
		}
	}
	delete(byID, "")
	delete(byDigest, "")

	last := map[string]*capture{}
	lastGood := map[string]*capture{}
	for _, c := range captures {
		notModified := c.status == http.StatusNotModified
		if c.revisit {
			c.original = cmp.Or(byID[c.refersTo], byMoment[moment{c.refersURL, c.refersDate.Unix()}])
			if c.original == nil && !notModified { // The digest of a 304 may be that of its own empty body.
				c.original = byDigest[c.digest]
			}
		}
		if notModified {
			c.revisit = true                                 // Some programs write a 304 as a response.
			c.original = cmp.Or(c.original, lastGood[c.url]) // If it names no record, it confirms the page before it.
		}
		if !c.revisit && c.status/100 == 2 {
			lastGood[c.url] = c
		}
		last[c.url] = c
	}
	for url, c := range last { // The page may also have been archived from a store, after its 304.
		if c.status == http.StatusNotModified && c.original == nil {
			c.original = lastGood[url]
		}
	}
	return last
}

// Fetch implements [crawler.Fetcher].
func (r *Replay) Fetch(ctx context.Context, req *crawler.Request) (resp *crawler.Response, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if orGet(req.Method) != http.MethodGet {
		return nil, fmt.Errorf("warc: an archive replays only GET, and not %s", req.Method)
	}
	c := r.answers[canonical(req.URL)]
	if c == nil {
		return nil, fmt.Errorf("warc: %s has no answer for this URL: %w", r.file.Name(), fs.ErrNotExist)
	}
	payload := cmp.Or(c.original, c)
	switch {
	case payload.revisit:
		return nil, fmt.Errorf("warc: %s has only a revisit of this URL, and not the record with its body", r.file.Name())
	case payload.truncated:
		return nil, fmt.Errorf("warc: %s has only a part of this URL's body", r.file.Name())
	}
	err = r.read(payload, func(stored *http.Response) error {
		hasOwnHead := c != payload && c.status != 0 && c.status != http.StatusNotModified
		if hasOwnHead {
			err := r.read(c, func(later *http.Response) error {
				replaceHead(stored, later)
				return nil
			})
			if err != nil {
				return err
			}
		}
		// An HTTPFetcher decodes the body and keeps to the limits, as on the day of the crawl.
		offline := *req
		offline.URL = "http://replay.invalid/" // The real URL may be that of a file.
		offline.PublicOnly = false
		fetcher := crawler.HTTPFetcher{Client: &http.Client{Transport: storedAnswer{stored}}}
		resp, err = fetcher.Fetch(ctx, &offline)
		return err
	})
	if err != nil {
		return nil, err
	}
	resp.FetchedAt = c.date
	return resp, nil
}

// replaceHead gives a stored body the status and header of a later visit.
func replaceHead(stored, later *http.Response) {
	for _, name := range []string{"Content-Encoding", "Content-Length"} { // These describe the stored bytes.
		delete(later.Header, name)
		if values, ok := stored.Header[name]; ok {
			later.Header[name] = values
		}
	}
	stored.StatusCode = later.StatusCode
	stored.Header = later.Header
}

// read calls use with the HTTP response in a record.
func (r *Replay) read(c *capture, use func(*http.Response) error) error {
	return r.readBlock(c.offset, func(block io.Reader) error {
		resp, err := http.ReadResponse(bufio.NewReader(block), nil)
		if err != nil {
			return fmt.Errorf("warc: %s at byte %d: %w", r.file.Name(), c.offset, err)
		}
		return use(resp)
	})
}

// readBlock calls use with the content of a record.
func (r *Replay) readBlock(offset int64, use func(io.Reader) error) (err error) {
	reader, err := r.reader(offset, gowarc.ErrWarn)
	if err != nil {
		return err
	}
	record, err := reader.Next()
	defer func() { err = errors.Join(err, record.Close(), reader.Close()) }()
	if err != nil {
		return err
	}
	block, err := record.WarcRecord.Block().RawBytes()
	if err != nil {
		return err
	}
	return use(block)
}

// A storedAnswer is a transport that has one response.
type storedAnswer struct{ resp *http.Response }

func (s storedAnswer) RoundTrip(req *http.Request) (*http.Response, error) {
	s.resp.Request = req
	return s.resp, nil
}
