package crawlertest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

const recordingFormat = 1

// A recording is the file that [Record] keeps for one URL. It is JSON so that a
// person can read and edit it, and version control cannot change its bytes'
// meaning by changing its line endings.
type recording struct {
	Format  int      `json:"format"`
	URL     string   `json:"url"`
	Answers []answer `json:"answers"`
}

// An answer is a response, or with no Status an error.
type answer struct {
	Status int                 `json:"status,omitempty"`
	Header map[string][]octets `json:"header,omitempty"`
	Body   octets              `json:"body,omitempty"`
	Error  string              `json:"error,omitempty"`
	Kinds  []string            `json:"kinds,omitempty"` // These are keys of errorKinds.
}

// recordingPath is legal and distinct on every system, and says something of the URL.
func recordingPath(dir, url string) string {
	_, name, _ := strings.Cut(strings.ToLower(url), "://")
	words := strings.FieldsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name = strings.Join(words, "-")
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(dir, fmt.Sprintf("%.60s-%x.json", name, sum[:8]))
}

func (r recording) write(dir string) error {
	r.Format = recordingFormat
	data, err := marshalLegibly(r)
	if err != nil {
		return err
	}
	return os.WriteFile(recordingPath(dir, r.URL), data, 0o666)
}

func readRecording(dir, url string) (r recording, err error) {
	path := recordingPath(dir, url)
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	switch err := json.Unmarshal(data, &r); {
	case r.Format > recordingFormat:
		return r, fmt.Errorf("%s is in format %d, and this version reads %d", path, r.Format, recordingFormat)
	case err != nil:
		return r, fmt.Errorf("%s: %w", path, err)
	case r.URL != url || len(r.Answers) == 0:
		return r, fmt.Errorf("%s holds no answer for %q", path, url)
	}
	return r, nil
}

func newAnswer(resp *crawler.Response, err error) answer {
	if err != nil {
		a := answer{Error: err.Error()}
		for _, name := range slices.Sorted(maps.Keys(errorKinds)) {
			if errorKinds[name].is(err) {
				a.Kinds = append(a.Kinds, name)
			}
		}
		return a
	}
	a := answer{Status: cmp.Or(resp.Status, http.StatusOK), Header: map[string][]octets{}, Body: octets(resp.Body)}
	for name, values := range resp.Header {
		for _, value := range values {
			if !strings.EqualFold(name, "Set-Cookie") {
				a.Header[name] = append(a.Header[name], octets(value))
			}
		}
	}
	return a
}

func (a answer) replay(maxBytes int64) (*crawler.Response, error) {
	if a.Status == 0 {
		err := replayedError{text: a.Error}
		for _, name := range a.Kinds {
			if kind, ok := errorKinds[name]; ok {
				err.causes = append(err.causes, kind.example)
			}
		}
		return nil, &err
	}
	resp := &crawler.Response{Status: a.Status, Header: http.Header{}, Body: []byte(a.Body)}
	for name, values := range a.Header {
		for _, value := range values {
			resp.Header.Add(name, string(value))
		}
	}
	return withinLimit(resp, maxBytes)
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
