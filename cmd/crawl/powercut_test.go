//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/testenv"
)

// A diskImage is an ext4 file system in a file. The file holds only what the
// kernel has written out, so a copy of it is what a power cut would leave.
type diskImage struct{ file, dir string }

// newDiskImage skips the test where it cannot mount one, as for most users.
func newDiskImage(t *testing.T) diskImage {
	t.Helper()
	file := filepath.Join(t.TempDir(), "disk")
	if out, err := exec.CommandContext(t.Context(), "mkfs.ext4", "-q", "-b", "4096", file, "48M").CombinedOutput(); err != nil {
		t.Skipf("needs mkfs.ext4: %v: %s", err, out)
	}
	disk, err := mountImage(t, file)
	if err != nil {
		t.Skipf("needs the right to mount a disk image: %v", err)
	}
	return disk
}

func mountImage(t *testing.T, file string) (diskImage, error) {
	t.Helper()
	dir := t.TempDir()
	// By default ext4 protects a file that is replaced by renaming, which other
	// file systems do not. It also commits its journal at times of its own choice.
	const options = "loop,noauto_da_alloc,commit=300"
	if out, err := exec.CommandContext(t.Context(), "mount", "-o", options, file, dir).CombinedOutput(); err != nil {
		return diskImage{}, fmt.Errorf("%w: %s", err, out)
	}
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return diskImage{file, dir}, nil
}

// cutPower returns the disk as it would be after a power cut and a restart.
// Nothing may be writing to it.
func (d diskImage) cutPower(t *testing.T) diskImage {
	t.Helper()
	// Syncing any file commits the journal. That is the worst moment for a cut:
	// every new name is on the disk, and the data that nobody synced is not.
	other, err := os.CreateTemp(d.dir, "other")
	require.NoError(t, err)
	require.NoError(t, other.Sync())
	require.NoError(t, other.Close())

	file := filepath.Join(t.TempDir(), "disk")
	out, err := exec.CommandContext(t.Context(), "cp", d.file, file).CombinedOutput()
	require.NoError(t, err, "%s", out)
	disk, err := mountImage(t, file)
	require.NoError(t, err)
	return disk
}

// A treeSite is a binary tree of numbered pages.
type treeSite struct {
	*httptest.Server
	requests atomic.Int64
}

const treePages = 300

func treePage(n int) string {
	return fmt.Sprintf(`<html><p>Page %d begins.</p><a href="/p%d">a</a><a href="/p%d">b</a><p>%s</p><p>It ends.</p>`,
		n, (2*n+1)%treePages, (2*n+2)%treePages, strings.Repeat("word ", 1000))
}

// newTreeSite calls before with the number of each request for a page.
func newTreeSite(t *testing.T, before func(request int64)) *treeSite {
	site := &treeSite{}
	site.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var n int
		if _, err := fmt.Sscanf(req.URL.Path, "/p%d", &n); err != nil {
			http.NotFound(w, req)
			return
		}
		before(site.requests.Add(1))
		_, _ = fmt.Fprint(w, treePage(n)) // The crawl may have been killed.
	}))
	t.Cleanup(site.Close)
	return site
}

func (s *treeSite) args(d diskImage) []string {
	return []string{s.URL + "/p0", "--depth=-1", "--quiet", "--state", d.dir + "/state",
		"--out", d.dir + "/out", "--mirror", d.dir + "/mirror", "--markdown", d.dir + "/markdown", "--warc", d.dir + "/crawl.warc.gz"}
}

// checkOutputs checks that each output has every page, whole and under its plain name.
func (s *treeSite) checkOutputs(t *testing.T, d diskImage) {
	t.Helper()
	store, err := crawler.OpenDirStore(d.dir + "/out")
	require.NoError(t, err)
	defer func() { assert.NoError(t, store.Close()) }()
	host := strings.ReplaceAll(s.Listener.Addr().String(), ":", "_")
	has := func(name string, parts ...string) bool {
		data, err := os.ReadFile(filepath.Join(d.dir, name))
		for _, part := range parts {
			if !bytes.Contains(data, []byte(part)) {
				return false
			}
		}
		return err == nil
	}

	archived, whole := archivedURLs(t, d.dir+"/crawl.warc.gz"), map[string]int{}
	for n := range treePages {
		url, begins := fmt.Sprintf("%s/p%d", s.URL, n), fmt.Sprintf("Page %d begins.", n)
		stored, err := store.Get(t.Context(), url)
		for output, ok := range map[string]bool{
			"out":      err == nil && string(stored.Body) == treePage(n),
			"mirror":   has(fmt.Sprintf("mirror/%s/p%d.html", host, n), begins, fmt.Sprintf(`href="p%d.html"`, (2*n+1)%treePages), "It ends."),
			"markdown": has(fmt.Sprintf("markdown/%s/p%d.md", host, n), begins, "It ends."),
			"warc":     archived[url],
		} {
			if ok {
				whole[output]++
			}
		}
	}
	assert.Equal(t, map[string]int{"out": treePages, "mirror": treePages, "markdown": treePages, "warc": treePages}, whole)
	for _, output := range []string{"out", "mirror", "markdown"} {
		files, err := os.ReadDir(filepath.Join(d.dir, output, host))
		require.NoError(t, err)
		assert.Equal(t, treePages, len(files), "files in %s", output) //nolint:testifylint // Len would print them all.
	}
}

func archivedURLs(t *testing.T, path string) map[string]bool {
	t.Helper()
	reader, err := gowarc.NewWarcFileReader(path, 0, gowarc.WithStrictValidation())
	require.NoError(t, err)
	defer func() { assert.NoError(t, reader.Close()) }()
	urls := map[string]bool{}
	for record, err := range reader.Records() {
		require.NoError(t, err)
		if record.WarcRecord.Type() == gowarc.Response {
			urls[record.WarcRecord.WarcHeader().Get(gowarc.WarcTargetURI)] = true
		}
		require.NoError(t, record.WarcRecord.Close())
	}
	return urls
}

// killWhen runs a crawl, and kills it as soon as ready reports true. It reports
// false if the crawl ended first.
func killWhen(t *testing.T, args []string, ready func() bool) bool {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "crawl", args...)
	require.NoError(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for !ready() {
		select {
		case err := <-ended:
			require.NoError(t, err)
			return false
		case <-time.After(time.Millisecond):
		}
	}
	_ = cmd.Process.Signal(syscall.SIGKILL) // It may have ended just now.
	return <-ended != nil
}

func TestPowerCutInMidCrawl(t *testing.T) {
	disk := newDiskImage(t)
	// The site is slow at first, so the state commits several times before the cut.
	const cutAt = treePages * 2 / 3
	site := newTreeSite(t, func(request int64) {
		if request < cutAt/2 {
			time.Sleep(60 * time.Millisecond)
		}
	})
	require.True(t, killWhen(t, site.args(disk), func() bool { return site.requests.Load() >= cutAt }))

	disk = disk.cutPower(t)
	site.requests.Store(cutAt)
	output(t, site.args(disk)...)
	assert.Less(t, site.requests.Load()-cutAt, int64(treePages), "the crawl began again from nothing")
	site.checkOutputs(t, disk)
}

func TestPowerCutAsTheCrawlEnds(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	site := newTreeSite(t, func(int64) {})
	host := strings.ReplaceAll(site.Listener.Addr().String(), ":", "_")
	for name, ready := range map[string]func(mirror fs.FS) bool{
		"while the mirror writes its final pages": func(mirror fs.FS) bool {
			staged, _ := fs.ReadDir(mirror, ".crawler/tmp") // The folder may not be there yet.
			return len(staged) > treePages/4
		},
		"while the mirror puts them in place": func(mirror fs.FS) bool {
			page, _ := fs.ReadFile(mirror, host+"/p0.html") // The file may not be there yet.
			return bytes.Contains(page, []byte(`href="p1.html"`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			disk := newDiskImage(t)
			killed := killWhen(t, site.args(disk), func() bool { return ready(os.DirFS(disk.dir + "/mirror")) })
			t.Log("killed before it ended:", killed)
			disk = disk.cutPower(t)
			before := site.requests.Load()
			output(t, site.args(disk)...)
			assert.Equal(t, before, site.requests.Load(), "every page was done already")
			site.checkOutputs(t, disk.cutPower(t)) // A command that has ended leaves nothing unsynced.
		})
	}
}
