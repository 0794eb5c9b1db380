package cli

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/weburl"
)

// explain returns a copy of e whose cause names the remedy in the command's terms.
func (s *settings) explain(e *crawler.Error) *crawler.Error {
	explained := *e
	if text := s.causeAndRemedy(e); text != "" {
		explained.Err = errors.New(text)
	}
	return &explained
}

// causeAndRemedy returns "" if it has nothing to add to the library's words.
func (s *settings) causeAndRemedy(e *crawler.Error) string {
	if advice, ok := errors.AsType[*fsget.Advice](e.Err); ok {
		return adviceText(advice)
	}
	if op, ok := errors.AsType[*net.OpError](e.Err); ok && op.Op == "proxyconnect" {
		return fmt.Sprintf("cannot use the proxy: %v; check --proxy, or else HTTP_PROXY and HTTPS_PROXY", op.Err)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](e.Err); ok {
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](bad.Err); unknown {
			return "bad certificate: it is signed by an unknown authority; --ca-cert FILE trusts that authority, and --insecure skips the check"
		}
		return fmt.Sprintf("bad certificate: %s; --insecure skips the check", strings.TrimPrefix(bad.Err.Error(), "x509: "))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](e.Err); ok {
		if e.Parent != "" || e.RedirectedFrom != "" {
			return "the server does not speak TLS, so the link may need http://"
		}
		command := "crawl"
		if s.check {
			command = "crawl --check"
		}
		return fmt.Sprintf("try `%s %s`: the server does not speak TLS", command, shellWord(strings.Replace(e.URL, "https:", "http:", 1)))
	}
	lookup, ok := errors.AsType[*net.DNSError](e.Err)
	switch {
	case errors.Is(e.Err, crawler.ErrHostDown):
		return fmt.Sprintf("%v; --max-outage sets the wait", e.Err)
	case errors.Is(e.Err, crawler.ErrTooLarge) && e.Status == 0 && !s.check && !s.json:
		return fmt.Sprintf("%v; --max-bytes raises that, and --download has no limit", e.Err)
	case ok && lookup.IsNotFound:
		return fmt.Sprintf("no such host: %s; check the spelling", lookup.Name)
	case errors.Is(e.Err, crawler.ErrPrivateAddress) && s.publicOnly:
		return fmt.Sprintf("%v, because of --public-only", crawler.ErrPrivateAddress)
	case errors.Is(e.Err, crawler.ErrPrivateAddress):
		return fmt.Sprintf("%v; --allow-private %s allows it", crawler.ErrPrivateAddress, shellWord(weburl.Host(e.URL)))
	}
	return ""
}

func adviceText(a *fsget.Advice) string {
	return a.Text("--clean-urls", "--base-url "+shellWord(a.BaseURL))
}

// advise returns e, or a copy whose cause says which flag would have found a missing file.
func (l localSites) advise(e *crawler.Error) *crawler.Error {
	site := l.holding(e.URL)
	if site == nil || e.Status != http.StatusNotFound {
		return e
	}
	advised := *e
	advised.Err = site.Advise(cmp.Or(e.RedirectedFrom, e.URL), e.Err, func(path string) bool {
		page, err := fs.ReadFile(site.FS, site.File(e.Parent)) // If that fails, there is only no advice.
		return err == nil && slices.ContainsFunc([]string{`"`, `'`, "=", "("}, func(before string) bool {
			return bytes.Contains(page, []byte(before+path))
		})
	})
	return &advised
}

// explainSkip adds the remedy to the reason why a seed was skipped.
func (s *settings) explainSkip(err error) error {
	switch {
	case errors.Is(err, crawler.ErrFiltered) && s.keep != nil:
		return fmt.Errorf("%w: %w", err, errNotKept)
	case !errors.Is(err, crawler.ErrOutOfScope):
		return err
	case s.include != nil || s.exclude != nil:
		return fmt.Errorf("%w; start from there, or widen --scope, --include or --exclude", err)
	}
	return fmt.Errorf("%w; start from there, or widen --scope", err)
}

var plainWord = regexp.MustCompile(`^[\w./:%@+,=-]+$`)

// shellWord quotes s if a shell would read more into it, so that it is safe to paste.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
