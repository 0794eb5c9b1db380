package main

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crawler/crawler/internal/text"
)

//go:embed index.html
var indexHTML string

// An indexRow is one file in the index of a class's pictures.
type indexRow struct {
	File    string
	Picture string // Empty if the file was not graded.
	Level   int
	Kinds   string
	Causes  string
	Problem string
}

// writePictures writes the picture of each file that was graded, and index.html, into a folder.
func writePictures(folder string, results []result) error {
	var rows []indexRow
	for i, r := range results {
		row := indexRow{
			File:    text.Printable(r.file),
			Level:   r.report.Level,
			Kinds:   r.kinds(),
			Causes:  r.causes(),
			Problem: r.problem(),
		}
		if r.err == nil {
			row.Picture = pictureName(i, r.file)
			if err := writeFile(filepath.Join(folder, row.Picture), r.report.WriteHTML); err != nil {
				return err
			}
		}
		rows = append(rows, row)
	}
	index, err := template.New("index").Parse(indexHTML)
	if err != nil {
		return err
	}
	data := struct {
		Rows  []indexRow
		Tally tally
	}{rows, newTally(results)}
	return writeFile(filepath.Join(folder, "index.html"), func(w io.Writer) error { return index.Execute(w, data) })
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// pictureName returns a name that is legal on every system. The number keeps apart files
// whose names differ only in what is dropped.
func pictureName(index int, file string) string {
	const maxLength = 60
	name := unsafeInName.ReplaceAllString(strings.TrimSuffix(file, filepath.Ext(file)), "-")
	name = name[max(0, len(name)-maxLength):]
	return fmt.Sprintf("%03d-%s.html", index+1, strings.Trim(name, "-"))
}
