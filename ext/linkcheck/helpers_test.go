package linkcheck_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

// offline fails the test at any request.
func offline(t *testing.T) crawler.Fetcher {
	return crawler.FetcherFunc(func(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
		t.Errorf("the check asked the network for %s", req.URL)
		return &crawler.Response{}, nil
	})
}

func checkFolder(t *testing.T, folder linkcheck.Folder) linkcheck.Report {
	t.Helper()
	report, err := linkcheck.Check(t.Context(), linkcheck.Options{Folders: []linkcheck.Folder{folder}, Fetcher: offline(t)})
	require.NoError(t, err)
	return report
}

// places gives each problem as "URL <- page:line page:line", without the sites' roots.
func places(problems []linkcheck.Problem) (lines []string) {
	short := strings.NewReplacer("file://", "", "https://a.test", "")
	for _, p := range problems {
		line := p.URL + " <-"
		for _, r := range p.Referrers {
			line += fmt.Sprintf(" %s:%d", r.URL, r.Line)
		}
		lines = append(lines, short.Replace(line))
	}
	return lines
}

func reasons(problems []linkcheck.Problem) map[string]string {
	byURL := map[string]string{}
	for _, p := range problems {
		byURL[p.URL] = p.Err.Error()
	}
	return byURL
}

func page(lines ...string) crawlertest.Page {
	return typed("text/html; charset=utf-8", strings.Join(lines, "\n"))
}

func typed(contentType, body string) crawlertest.Page {
	return crawlertest.Page{Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

// linking returns a page with one link on each line.
func linking(refs ...string) crawlertest.Page {
	var lines []string
	for _, ref := range refs {
		lines = append(lines, `<a href="`+ref+`">`)
	}
	return page(lines...)
}

// eachStrategy runs a test in virtual time, once for each strategy.
func eachStrategy(t *testing.T, test func(*testing.T, linkcheck.Options)) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		test(t, linkcheck.Options{Crawl: []crawler.Option{strategy}})
	})
}
