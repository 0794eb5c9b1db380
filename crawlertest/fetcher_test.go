package crawlertest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestHTTPFetcher(t *testing.T) {
	crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		server := httptest.NewServer(site)
		t.Cleanup(server.Close)
		fetcher := &crawler.HTTPFetcher{}
		t.Cleanup(fetcher.CloseIdleConnections)
		return fetcher, server.URL
	})
}

func TestFSFetcher(t *testing.T) {
	crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		files := fstest.MapFS{}
		for path, page := range site {
			switch {
			case page.Redirect == path+"/": // the folder does that
			case page.Status != 0 || page.Delay != 0 || len(page.Header) != 1:
				t.Skip("a file has only a name and bytes")
			case strings.HasSuffix(path, "/"):
				files[path[1:]+"index.html"] = &fstest.MapFile{Data: []byte(page.Body)}
			default:
				files[path[1:]] = &fstest.MapFile{Data: []byte(page.Body)}
			}
		}
		return crawler.FSFetcher(files), "file:///"
	})
}

func TestFakesAreSoundFetchers(t *testing.T) {
	const root = "https://a.test"
	for name, open := range map[string]func(*testing.T, crawlertest.Site) crawler.Fetcher{
		"Site":     func(_ *testing.T, site crawlertest.Site) crawler.Fetcher { return site },
		"Serve":    func(t *testing.T, site crawlertest.Site) crawler.Fetcher { return crawlertest.Serve(t, site) },
		"Recorder": func(_ *testing.T, site crawlertest.Site) crawler.Fetcher { return crawlertest.NewRecorder(site) },
		"Record": func(t *testing.T, site crawlertest.Site) crawler.Fetcher {
			return crawlertest.Record(t, t.TempDir(), site)
		},
		"Replay": func(t *testing.T, site crawlertest.Site) crawler.Fetcher {
			dir := t.TempDir()
			record := crawlertest.Record(t, dir, site)
			if len(site) == 0 {
				get(t, record, root+"/page.txt")
			}
			for path, page := range site {
				if page.Delay != 0 {
					t.Skip("a replay never waits")
				}
				get(t, record, root+path)
				get(t, record, root+path)
			}
			return crawlertest.Replay(t, dir)
		},
		"TourFunc": func(t *testing.T, site crawlertest.Site) crawler.Fetcher {
			plain := len(site) > 0
			for _, page := range site {
				plain = plain && page.Status == 0 && page.Delay == 0 && len(page.Header) == 1
			}
			if !plain {
				t.Skip("the tour's pages have only a body and links")
			}
			return crawlertest.TourFunc(func(url string) (string, []string, error) {
				return site[strings.TrimPrefix(url, root)].Body, nil, nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) { return open(t, site), root })
		})
	}
}

// A fetcherFault is a mistake that a fetcher might make. The zero one is none.
type fetcherFault struct {
	request                                 func(*crawler.Request)
	response                                func(*crawler.Response)
	failsFrom                               int // the least status that is an error
	follows, retries, deaf, hidesCause      bool
	editsRequest, reusesBuffer, sharesState bool
	leavesEncoding, offersFailures          bool
}

var fetcherFaults = map[string]fetcherFault{
	"BodyIsWhole":                     {response: func(r *crawler.Response) { r.Body = r.Body[:min(len(r.Body), 1<<20)] }},
	"CharsetIsUntouched":              {response: func(r *crawler.Response) { r.Body = []byte(string([]rune(string(r.Body)))) }},
	"HeaderArrives":                   {response: func(r *crawler.Response) { r.Header.Del("ETag") }},
	"MissingPageIsAResponse":          {failsFrom: 400},
	"AnyStatusIsAResponse":            {failsFrom: 500},
	"RedirectIsNotFollowed":           {follows: true},
	"FailureIsNotRetried":             {retries: true},
	"DoneContextIsItsError":           {deaf: true},
	"DoneContextEndsAWait":            {hidesCause: true},
	"MaxBytesIsExact":                 {request: func(r *crawler.Request) { r.MaxBytes++ }},
	"ContentEncodingIsRemoved":        {leavesEncoding: true},
	"PublicOnlyRefusesLoopback":       {request: func(r *crawler.Request) { r.PublicOnly = false }},
	"RequestIsLeftAlone":              {editsRequest: true},
	"ResponseBelongsToCaller":         {reusesBuffer: true},
	"ConcurrentCallsGetTheirOwnPages": {sharesState: true},
}

type faultyFetcher struct {
	fetcherFault
	sound   crawler.Fetcher
	buffer  []byte
	current atomic.Value // the URL, as if there were one request at a time
}

func (f *faultyFetcher) Fetch(ctx context.Context, given *crawler.Request) (*crawler.Response, error) {
	req := *given
	switch {
	case f.request != nil:
		f.request(&req)
	case f.deaf:
		ctx = context.WithoutCancel(ctx)
	case f.editsRequest:
		given.Header.Set("Accept-Encoding", "gzip")
	case f.sharesState:
		f.current.Store(req.URL)
		time.Sleep(200 * time.Millisecond) // so that the calls overlap
		req.URL = f.current.Load().(string)
	}
	resp, err := f.sound.Fetch(ctx, &req)
	switch {
	case err != nil && f.hidesCause:
		return nil, errors.New("no answer")
	case err != nil:
		return nil, err
	case f.response != nil:
		f.response(resp)
	case f.failsFrom > 0 && resp.Status >= f.failsFrom:
		return nil, errors.New(http.StatusText(resp.Status))
	case f.offersFailures:
		_, err := req.TakeBody(resp, bytes.NewReader(resp.Body))
		return resp, err
	case f.follows:
		req.URL += "/"
		return f.sound.Fetch(ctx, &req)
	case f.retries:
		return f.sound.Fetch(ctx, &req)
	case f.reusesBuffer:
		f.buffer = append(f.buffer[:0], resp.Body...)
		resp.Body = f.buffer
	}
	return resp, nil
}

func TestFetcherSuiteCatchesFaults(t *testing.T) {
	proveSuite(t, fetcherFaults, func(t *testing.T, fault fetcherFault) {
		crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
			server := httptest.NewServer(site)
			t.Cleanup(server.Close)
			f := &faultyFetcher{fetcherFault: fault, sound: &crawler.HTTPFetcher{}}
			if fault.leavesEncoding {
				f.sound = site
			}
			return f, server.URL
		})
	})
}

func TestFetchersWithExtras(t *testing.T) {
	for name, open := range map[string]func(*testing.T, crawlertest.Site) crawler.Fetcher{
		"Site":     func(_ *testing.T, site crawlertest.Site) crawler.Fetcher { return site },
		"Serve":    func(t *testing.T, site crawlertest.Site) crawler.Fetcher { return crawlertest.Serve(t, site) },
		"Recorder": func(_ *testing.T, site crawlertest.Site) crawler.Fetcher { return crawlertest.NewRecorder(site) },
		"Record": func(t *testing.T, site crawlertest.Site) crawler.Fetcher {
			return crawlertest.Record(t, t.TempDir(), site)
		},
		"InjectFaults": func(_ *testing.T, site crawlertest.Site) crawler.Fetcher {
			return crawlertest.InjectFaults(site, crawlertest.Faults{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			crawlertest.TestFetcherExtras(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
				t.Cleanup(func() { assert.False(t, t.Skipped(), "it has both extras") })
				return open(t, site), "https://a.test"
			})
		})
	}
}

// hooked changes the TakeBody of each request that has one.
func hooked(change func(next takeBody) takeBody) fetcherFault {
	return fetcherFault{request: func(r *crawler.Request) {
		if r.TakeBody != nil {
			r.TakeBody = change(r.TakeBody)
		}
	}}
}

type takeBody = func(*crawler.Response, io.Reader) (bool, error)

func TestExtrasSuiteCatchesFaults(t *testing.T) {
	var firstBody []byte
	faults := map[string]fetcherFault{
		"MethodAndBodyArriveOnce": {retries: true},
		"MethodIsConfirmed":       {response: func(r *crawler.Response) { r.Method = "" }},
		"EachBodyHasItsOwnAnswer": {response: func(r *crawler.Response) {
			if firstBody == nil {
				firstBody = r.Body
			}
			r.Body = firstBody
		}},
		"TakenBodyHasNoLimit": hooked(func(next takeBody) takeBody {
			return func(r *crawler.Response, body io.Reader) (bool, error) { return next(r, io.LimitReader(body, 10)) }
		}),
		"BodyThatIsNotTakenIsWhole": hooked(func(next takeBody) takeBody {
			return func(r *crawler.Response, body io.Reader) (bool, error) {
				return next(r, bytes.NewReader(readAll(body)))
			}
		}),
		"TakeBodyErrorIsReturned": hooked(func(next takeBody) takeBody {
			return func(r *crawler.Response, body io.Reader) (bool, error) {
				taken, _ := next(r, body)
				return taken, nil
			}
		}),
		"FailureIsNotOffered": {offersFailures: true},
	}
	proveSuite(t, faults, func(t *testing.T, fault fetcherFault) {
		crawlertest.TestFetcherExtras(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
			return &faultyFetcher{fetcherFault: fault, sound: crawlertest.Serve(t, site)}, "https://a.test"
		})
	})
}

func readAll(r io.Reader) []byte {
	data, _ := io.ReadAll(r)
	return data
}
