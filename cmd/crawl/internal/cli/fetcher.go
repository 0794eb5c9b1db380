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
	"github.com/crawler/crawler/ext/chrome"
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
		if web.Client, err = r.clientWithCookies(s.cookies, t); err != nil {
			return forFlag("cookies", err)
		}
	}
	r.fetcher = web
	if s.render {
		browser, err := chrome.New(ctx, chrome.Options{Browser: s.browser, WaitFor: s.renderWait, HTTP: web})
		if err != nil {
			return forFlag("render", err)
		}
		r.fetcher = browser
		r.onClose("render", browser.Close)
	}
	r.fetcher = t.beside(r.fetcher)
	return nil
}

func (s *settings) httpFetcher() (_ *crawler.HTTPFetcher, err error) {
	web := &crawler.HTTPFetcher{PublicOnly: s.publicOnly}
	if s.insecure || s.caCert != "" {
		web.TLSConfig = &tls.Config{InsecureSkipVerify: s.insecure}
	}
	if s.caCert != "" {
		if web.TLSConfig.RootCAs, err = readFile(s.caCert, readAuthorities); err != nil {
			return nil, forFlag("ca-cert", err)
		}
	}
	if s.proxy != "" {
		if web.Proxy, err = parseProxy(s.proxy); err != nil {
			return nil, forFlag("proxy", err)
		}
	}
	return web, nil
}

// clientWithCookies warns if the crawl may not be logged in, since its pages would look no different.
func (r *resources) clientWithCookies(name string, t *targets) (*http.Client, error) {
	file, err := readFile(name, cookies.Load)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.seeds, func(s seed) bool {
		u, err := url.Parse(s.url)
		return err == nil && len(file.Jar.Cookies(u)) > 0
	}) {
		r.console.say("crawl: --cookies: no cookie in the file is for a seed's URL, so the crawl may not be logged in")
	} else if file.Expired > 0 {
		r.console.say(fmt.Sprintf("crawl: --cookies: %s had expired, so the crawl may not be logged in", plural(file.Expired, "cookie")))
	}
	return &http.Client{Jar: file.Jar}, nil
}

func readFile[T any](name string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	file, err := os.Open(name)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(file); err != nil {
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
	if err != nil || proxy.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		// The message does not quote the address, because it may hold a password.
		return nil, errors.New("want a URL such as http://host:3128, with the scheme http, https, socks5 or socks5h")
	}
	return proxy, nil
}
