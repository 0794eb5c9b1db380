package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// One process, so that nothing runs as another user or outlives the benchmark.
const nginxConfig = `daemon off; master_process off; pid %[1]s/nginx.pid;
events { worker_connections 1024; }
http {
	types { text/html html; }
	default_type application/octet-stream;
	sendfile on; keepalive_requests 1000000;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	log_format brief '$status $request_uri';
	access_log %[1]s/access.log brief;
	server { listen %[2]s; root %[3]s; }
}`

// nginx serves a folder on loopback, and tells from its log what was fetched.
type nginx struct {
	url, log string
	cmd      *exec.Cmd
}

func (b *bench) startNginx(ctx context.Context, root string) (*nginx, error) {
	if _, err := os.Stat(root); err != nil {
		return nil, fmt.Errorf("install the package: %w", err)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address, config := free.Addr().String(), b.path("nginx.conf")
	if err := errors.Join(free.Close(), os.WriteFile(config, fmt.Appendf(nil, nginxConfig, b.dir, address, root), 0o666)); err != nil {
		return nil, err
	}
	n := &nginx{url: "http://" + address, log: b.path("access.log")}
	n.cmd = exec.CommandContext(ctx, "nginx", "-c", config, "-e", b.path("error.log"))
	if err := n.cmd.Start(); err != nil {
		return nil, err
	}
	for range 100 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", address); err == nil {
			return n, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, errors.Join(fmt.Errorf("nginx did not start: %w", err), n.stop())
}

func (n *nginx) stop() error {
	return errors.Join(n.cmd.Process.Signal(os.Interrupt), n.cmd.Wait())
}

// take counts the HTML pages that were served, and any URL served twice.
func (n *nginx) take() (s served, err error) {
	time.Sleep(50 * time.Millisecond) // a line is logged after its response is sent
	log, err := os.ReadFile(n.log)
	if err != nil {
		return s, err
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(log)) {
		status, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, again := seen[path]; again {
			s.duplicates++
		}
		seen[path] = status == "200" && strings.HasSuffix(path, ".html")
	}
	maps.DeleteFunc(seen, func(_ string, isPage bool) bool { return !isPage })
	s.paths, s.pages = slices.Sorted(maps.Keys(seen)), len(seen)
	return s, os.Truncate(n.log, 0)
}
