package lab

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/crawler/crawler/lab/internal/rewrite"
)

// support is the code that is compiled with the student's. It is embedded so that
// the grader needs neither this module's source nor a network.
//
//go:embed internal/trial/*.go internal/sched/*.go internal/free/*.go
var support embed.FS

// A workspace is a temporary module in which the student's file is built.
type workspace struct{ dir string }

func newWorkspace() (workspace, error) {
	dir, err := os.MkdirTemp("", "crawllab-")
	if err != nil {
		return workspace{}, err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return workspace{}, errors.Join(err, os.RemoveAll(dir))
	}
	w := workspace{dir: absolute}
	if err := w.writeModule(); err != nil {
		return workspace{}, errors.Join(err, w.remove())
	}
	return w, nil
}

func (w workspace) remove() error { return os.RemoveAll(w.dir) }

func (w workspace) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

func (w workspace) write(files map[string]string) error {
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(w.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// writeModule writes everything but the student's code. Go's build cache knows a
// package by its folder, so an overlay shows the support code in a folder that
// never changes, and need not exist. It is then compiled only once.
func (w workspace) writeModule() error {
	const version = "\ngo 1.26.0\n"
	home := filepath.Join(filepath.VolumeName(w.dir)+string(filepath.Separator), "crawllab-support")
	files := map[string]string{
		"go.mod":         fmt.Sprintf("module %[1]s/student%[2]srequire %[1]s v0.0.0\nreplace %[1]s => %[3]q\n", rewrite.Module, version, home),
		"support/go.mod": "module " + rewrite.Module + version,
	}
	overlay := map[string]string{filepath.Join(home, "go.mod"): w.path("support/go.mod")}
	err := fs.WalkDir(support, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := support.ReadFile(name)
		files["support/"+name] = string(text)
		overlay[filepath.Join(home, name)] = w.path("support/" + name)
		return err
	})
	if err != nil {
		return err
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	if err != nil {
		return err
	}
	files["overlay.json"] = string(text)
	return w.write(files)
}

// goCommand runs the go command. The user's settings for other projects, such as
// a workspace or a target system, are set aside.
func (w workspace) goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = w.dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GO111MODULE=on", "GOOS=", "GOARCH=", "GOFLAGS=-buildvcs=false -overlay=overlay.json")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("grading needs Go 1.26 or later: %w", err)
	case err != nil:
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// exports returns the files that hold the compiled types of standard packages.
func (w workspace) exports(ctx context.Context, paths []string) (map[string]string, error) {
	// With no path at all, the go command would list the current folder.
	args := append([]string{"list", "-e", "-export", "-f", "{{.ImportPath}} {{.Export}}", "--", "errors"}, paths...)
	out, err := w.goCommand(ctx, args...)
	files := map[string]string{}
	for line := range strings.Lines(out) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return files, err
}

// build compiles a program, and returns its path.
func (w workspace) build(ctx context.Context, name string, files map[string]string, flags ...string) (string, error) {
	for file, text := range files {
		if err := w.write(map[string]string{name + "/" + file: text}); err != nil {
			return "", err
		}
	}
	program := w.path(name + ".exe")
	// Without inlining, every frame of a stack has the student's own line.
	args := append([]string{"build", "-o", program, "-gcflags=-l", "-ldflags=-s -w"}, flags...)
	_, err := w.goCommand(ctx, append(args, "./"+name)...)
	return program, err
}
