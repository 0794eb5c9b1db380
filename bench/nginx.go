package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// There is one process, so that nothing runs as another user or outlives the benchmark.
// The second server is the crawlers' proxy for all other hosts. It forwards nothing.
const nginxConfig = `daemon off; master_process off; pid %[1]s/nginx.pid;
events { worker_connections 1024; }
http {
	types { text/html html; }
	default_type application/octet-stream;
	sendfile on; keepalive_requests 1000000;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	ssl_certificate %[1]s/loopback.pem; ssl_certificate_key %[1]s/loopback.key; ssl_protocols TLSv1.2 TLSv1.3;
	log_format brief '$status $server_protocol,$sent_http_content_encoding $request_uri';
	log_format outside 'outside - $request';
	server { listen %[2]s %[3]s; root %[4]s; access_log %[1]s/access.log brief; }
	server { listen %[5]s; access_log %[1]s/access.log outside; return 403; }
}`

// A way is how a site is served.
type way struct {
	name, scheme string
	config       string // This follows the address in nginx's listen directive.
	logged       string // The log must show this protocol and encoding for every page.
}

func plainHTTP() way { return way{"plain HTTP", "http", "", "HTTP/1.1,-"} }

func asOnTheWeb() way {
	return way{"TLS, HTTP/2, gzip", "https", "ssl http2; gzip_static on", "HTTP/2.0,gzip"}
}

// nginx serves a folder on loopback, and tells from its log what was fetched.
type nginx struct {
	way
	url, log string
	proxy    string // A crawler that sends a request here has tried to leave the site.
	cmd      *exec.Cmd
}

func (b *bench) startNginx(ctx context.Context, root string, w way) (*nginx, error) {
	site, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, site.Close())
	}
	config := fmt.Appendf(nil, nginxConfig, b.dir, site.Addr(), w.config, root, proxy.Addr())
	if err := errors.Join(site.Close(), proxy.Close(), os.WriteFile(b.path("nginx.conf"), config, 0o666),
		writeLoopbackCertificate(b.path("loopback.pem"), b.path("loopback.key"))); err != nil {
		return nil, err
	}
	n := &nginx{way: w, url: w.scheme + "://" + site.Addr().String(), proxy: "http://" + proxy.Addr().String(), log: b.path("access.log")}
	n.cmd = exec.CommandContext(ctx, "nginx", "-c", b.path("nginx.conf"), "-e", b.path("error.log"))
	n.cmd.Stderr = os.Stderr
	if err := n.cmd.Start(); err != nil {
		return nil, err
	}
	for range 100 {
		var conn net.Conn
		conn, err = net.Dial("tcp", site.Addr().String())
		if err == nil {
			return n, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, errors.Join(fmt.Errorf("nginx did not start: %w", err), n.stop())
}

func (n *nginx) stop() error {
	return errors.Join(n.cmd.Process.Signal(os.Interrupt), n.cmd.Wait())
}

// environment makes the programs trust this server's certificate alone, and keeps
// them from the hosts that a real manual links to.
func (n *nginx) environment(certFile string) []string {
	return []string{
		"SSL_CERT_FILE=" + certFile, "SSL_CERT_DIR=" + os.DevNull,
		"HTTP_PROXY=" + n.proxy, "http_proxy=" + n.proxy, "HTTPS_PROXY=" + n.proxy, "https_proxy=" + n.proxy,
		"NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1",
	}
}

// take counts the HTML pages that were served, and any URL served twice.
func (n *nginx) take() (s served, err error) {
	time.Sleep(20 * time.Millisecond) // A line is logged after its response is sent.
	log, err := os.ReadFile(n.log)
	if err != nil {
		return s, err
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(log)) {
		status, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		how, path, _ := strings.Cut(rest, " ")
		isPage := status == "200" && strings.HasSuffix(path, ".html")
		switch {
		case status == "outside":
			return s, fmt.Errorf("a crawler tried to leave the site: %s", path)
		case isPage && how != n.logged:
			return s, fmt.Errorf("%s was served as %s, and not as %s", path, how, n.logged)
		case seen[path]:
			s.duplicates++
		case isPage:
			s.paths = append(s.paths, path)
		default:
			s.others++
		}
		seen[path] = true
	}
	slices.Sort(s.paths)
	s.pages = len(s.paths)
	return s, os.Truncate(n.log, 0)
}
