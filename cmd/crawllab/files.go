package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// findFiles returns the files that are named, and the Go files in and below the folders
// that are named, each once.
func findFiles(names []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, name := range names {
		found := []string{name}
		if isFolder(name) {
			var err error
			found, err = goFiles(name)
			if err != nil {
				return nil, err
			}
		}
		for _, file := range found {
			if !seen[filepath.Clean(file)] {
				seen[filepath.Clean(file)] = true
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// goFiles passes over hidden names, such as .git and the ._ files in an archive from a Mac.
// A folder that cannot be read is returned as a file, so that it has a result too.
func goFiles(folder string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			files = append(files, filepath.Join(folder, path))
		case path != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && isGoFile(path):
			files = append(files, filepath.Join(folder, path))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no Go file in %s", folder)
	}
	return files, err
}

func isGoFile(name string) bool { return strings.EqualFold(filepath.Ext(name), ".go") }

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// checkOutputs finds, before any time is spent, an output that would destroy a student's
// work. With --csv *.go, the shell gives the first of the files to the flag.
func (c *command) checkOutputs(files []string) error {
	for flag, output := range map[string]string{"--html": c.html, "--csv": c.csv} {
		if isGoFile(output) {
			return fmt.Errorf("%s would overwrite %s", flag, output)
		}
		for _, file := range files {
			if sameFile(file, output) {
				return fmt.Errorf("%s would overwrite %s", flag, file)
			}
		}
	}
	if c.csv != "" && !isFolder(filepath.Dir(c.csv)) {
		return fmt.Errorf("--csv: there is no folder %s", filepath.Dir(c.csv))
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// writeFile leaves the file as it was if write fails.
func writeFile(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(name, content.Bytes(), 0o666)
}
