package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/cookies"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/text"
)

const maxCAFile = 16 << 20

func (r *resources) openFetcher(ctx context.Context, s *settings, t *targets) error {
	web, err := s.httpFetcher()
	if err != nil {
		return err
	}
	if s.cookies != "" {
		file, err := readFile(s.cookies, cookies.Load)
		if err != nil {
			return forFlag("cookies", err)
		}
		r.warnOfMissingCookies(file, t.seeds)
		web.Client = &http.Client{Jar: file.Jar}
	}
	r.fetcher = web
	if s.render.mode != renderNone {
		if err := r.openBrowser(ctx, s.render, web, t); err != nil {
			return forFlag("render", err)
		}
	}
	r.fetcher = t.beside(r.fetcher)
	return nil
}

func (s *settings) httpFetcher() (*crawler.HTTPFetcher, error) {
	web := &crawler.HTTPFetcher{PublicOnly: s.publicOnly}
	if s.insecure || s.caCert != "" {
		web.TLSConfig = &tls.Config{InsecureSkipVerify: s.insecure}
	}
	if s.caCert != "" {
		authorities, err := readFile(s.caCert, readAuthorities)
		if err != nil {
			return nil, forFlag("ca-cert", err)
		}
		web.TLSConfig.RootCAs = authorities
	}
	if s.proxy != "" {
		proxy, err := parseProxy(s.proxy)
		if err != nil {
			return nil, forFlag("proxy", err)
		}
		web.Proxy = proxy
	}
	return web, nil
}

// warnOfMissingCookies warns if the crawl may not be logged in, since its pages would look no different.
func (r *resources) warnOfMissingCookies(file *cookies.File, seeds []seed) {
	if file.Skipped > 0 {
		r.console.say(fmt.Sprintf("crawl: --cookies: skipped %s that cannot be sent, starting at %v",
			plural(file.Skipped, "cookie"), file.FirstSkip))
	}
	hasCookies := func(s seed) bool {
		u, err := url.Parse(s.url)
		return err == nil && len(file.Jar.Cookies(u)) > 0
	}
	switch {
	case !slices.ContainsFunc(seeds, hasCookies):
		r.console.say("crawl: --cookies: no cookie in the file is for a seed's URL, so the crawl may not be logged in")
	case file.Expired > 0:
		r.console.say(fmt.Sprintf("crawl: --cookies: %s had expired, so the crawl may not be logged in", plural(file.Expired, "cookie")))
	}
}

// readFile returns what parse makes of the named file.
func readFile[T any](name string, parse func(io.Reader) (T, error)) (T, error) {
	file, err := os.Open(name)
	if err != nil {
		var none T
		return none, err
	}
	parsed, err := parse(file)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return parsed, errors.Join(err, file.Close())
}

func readAuthorities(r io.Reader) (*x509.CertPool, error) {
	data, err := httpget.ReadAll(r, -1, maxCAFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text.Decode(data, unicode.UTF8)) {
		return nil, errors.New("it holds no whole PEM certificate, which starts with an unindented line -----BEGIN CERTIFICATE-----; " +
			"`openssl x509 -in FILE` converts a binary one")
	}
	return pool, nil
}

// parseProxy takes an address with no scheme for an HTTP proxy, as curl does.
func parseProxy(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil || !httpget.IsProxyURL(proxy) {
		// The message does not quote the address, because it may hold a password.
		return nil, errors.New("want a URL such as http://host:3128, with the scheme http, https, socks5 or socks5h")
	}
	return proxy, nil
}
