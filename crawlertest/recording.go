package crawlertest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

// A file has the oldest format that can hold it. An older reader then refuses only
// the files that it would misread.
const (
	plainFormat  = 1 // It holds whole answers to a GET.
	newestFormat = 2 // It may have another method, and bodies that are partial.
)

// A recording is the file that [Record] keeps for one request. It is JSON so that a
// person can read and edit it, and version control cannot change its bytes'
// meaning by changing its line endings.
//
// A file with another method or a partial body has format 2, and all others have
// format 1.
type recording struct {
	Format int `json:"format"`
	identity
	Answers []answer `json:"answers"`
}

// An identity tells requests apart. For a plain GET it has only the URL.
type identity struct {
	URL      string `json:"url"`
	Method   string `json:"method,omitempty"`
	BodyHash string `json:"bodyHash,omitempty"`
}

// identify hashes the request's body, which may hold a password. The hash is slow
// and differs from URL to URL, so that guessing the body from it takes longer.
func identify(req *crawler.Request) (identity, error) {
	if req.Purpose == crawler.PurposeProbe { // It has no body to save, and must not use up the page's answers.
		return identity{URL: req.URL, Method: "PROBE", BodyHash: "none"}, nil
	}
	if isGet(req) {
		return identity{URL: req.URL}, nil
	}
	const rounds, size = 10_000, 16 // These are part of the format.
	method := cmp.Or(req.Method, http.MethodGet)
	body := sha256.Sum256(req.Body)
	salt := sha256.Sum256([]byte(method + " " + req.URL))
	hash, err := pbkdf2.Key(sha256.New, string(body[:]), salt[:], rounds, size)
	return identity{req.URL, method, hex.EncodeToString(hash)}, err
}

func (id identity) String() string {
	if id.Method == "" {
		return strconv.Quote(id.URL)
	}
	return fmt.Sprintf("%s %q with this body", id.Method, id.URL)
}

// path is legal and distinct on every system, and says something of the request.
func (id identity) path(dir string) string {
	_, name, _ := strings.Cut(id.URL, "://")
	words := strings.FieldsFunc(strings.ToLower(id.Method+" "+name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	sum := sha256.Sum256([]byte(id.BodyHash + id.URL)) // The body's hash depends on the method too.
	return filepath.Join(dir, fmt.Sprintf("%.60s-%x.json", strings.Join(words, "-"), sum[:8]))
}

// An answer is a response, or with no Status an error.
type answer struct {
	Status int                 `json:"status,omitempty"`
	Header map[string][]octets `json:"header,omitempty"`
	Body   octets              `json:"body,omitempty"`
	// Partial says that Body is only as much as the crawl read. Error, if it is
	// set too, is why the next read failed.
	Partial bool `json:"partial,omitempty"`
	// Unconfirmed says that the fetcher did not confirm the request's method.
	Unconfirmed bool     `json:"unconfirmed,omitempty"`
	Error       string   `json:"error,omitempty"`
	Kinds       []string `json:"kinds,omitempty"` // These are keys of errorKinds.
}

func (r recording) write(dir string) error {
	r.Format = plainFormat
	if r.Method != "" || slices.ContainsFunc(r.Answers, func(a answer) bool { return a.Partial }) {
		r.Format = newestFormat
	}
	data, err := marshalLegibly(r)
	if err != nil {
		return err
	}
	return os.WriteFile(r.path(dir), data, 0o666)
}

func readRecording(dir string, id identity) (r recording, err error) {
	path := id.path(dir)
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	switch {
	case r.Format > newestFormat:
		return r, fmt.Errorf("%s is in format %d, and this version reads up to %d", path, r.Format, newestFormat)
	case err != nil && r.Format != 0:
		return r, fmt.Errorf("%s is not a valid recording of format %d: %w", path, r.Format, err)
	case err != nil:
		return r, fmt.Errorf("%s: %w", path, err)
	case r.identity != id || len(r.Answers) == 0:
		return r, fmt.Errorf("%s holds no answer for %v", path, id)
	}
	return r, nil
}

func (a *answer) setError(err error) {
	a.Error = err.Error()
	for _, name := range slices.Sorted(maps.Keys(errorKinds)) {
		if errorKinds[name].is(err) {
			a.Kinds = append(a.Kinds, name)
		}
	}
}

func (a answer) err() error {
	err := replayedError{text: a.Error}
	for _, name := range a.Kinds {
		if kind, ok := errorKinds[name]; ok {
			err.causes = append(err.causes, kind.example)
		}
	}
	return &err
}

func newAnswer(req *crawler.Request, resp *crawler.Response) answer {
	a := answer{Status: cmp.Or(resp.Status, http.StatusOK), Header: map[string][]octets{}, Body: octets(resp.Body)}
	a.Unconfirmed = !isGet(req) && resp.Method != req.Method
	for name, values := range resp.Header {
		for _, value := range values {
			if !strings.EqualFold(name, "Set-Cookie") {
				a.Header[name] = append(a.Header[name], octets(value))
			}
		}
	}
	return a
}

// replay calls missing if req wants more of a body than the recorded crawl read.
func (a answer) replay(req *crawler.Request, missing func() error) (*crawler.Response, error) {
	if a.Status == 0 {
		return nil, a.err()
	}
	resp := &crawler.Response{Status: a.Status, Header: http.Header{}, Body: []byte(a.Body)}
	if !a.Unconfirmed {
		resp.Method = req.Method
	}
	for name, values := range a.Header {
		for _, value := range values {
			resp.Header.Add(name, string(value))
		}
	}
	switch {
	case !a.Partial:
		return offer(req, resp, nil)
	case a.Error != "":
		return offer(req, resp, a.err)
	}
	return offer(req, resp, missing)
}

// errorKinds are the errors that the crawler, or its user, tells apart.
var errorKinds = map[string]errorKind{
	"too-large": sentinelKind(crawler.ErrTooLarge),
	"private":   sentinelKind(crawler.ErrPrivateAddress),
	"transient": sentinelKind(crawler.ErrTransient),
	"network":   {&httpget.NetworkError{Err: errors.New("network")}, httpget.IsNetwork},
	"timeout":   {context.DeadlineExceeded, httpget.IsTimeout},
}

type errorKind struct {
	example error
	is      func(error) bool
}

func sentinelKind(sentinel error) errorKind {
	return errorKind{sentinel, func(err error) bool { return errors.Is(err, sentinel) }}
}

type replayedError struct {
	text   string
	causes []error
}

func (e *replayedError) Error() string   { return e.text }
func (e *replayedError) Unwrap() []error { return e.causes }

// octets are a JSON string if they are UTF-8, and otherwise {"base64": "..."}.
type octets string

type binaryOctets struct {
	Base64 []byte `json:"base64"`
}

func (o octets) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(o)) {
		return marshalLegibly(string(o))
	}
	return marshalLegibly(binaryOctets{[]byte(o)})
}

func (o *octets) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*string)(o))
	}
	var binary binaryOctets
	err := json.Unmarshal(data, &binary)
	*o = octets(binary.Base64)
	return err
}

func marshalLegibly[T recording | binaryOctets | string](v T) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	err := encoder.Encode(v)
	return b.Bytes(), err
}
