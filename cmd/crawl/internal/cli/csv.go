package cli

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

const (
	urlColumn = "url"

	// Without this mark, Excel reads the file in a legacy encoding, and garbles its accents.
	byteOrderMark = "\ufeff"
)

// A csvFile is the file of --csv. Call either begin or resume, and then add, which is
// safe for concurrent use.
type csvFile struct {
	header  []string
	earlier csvContent

	mu   sync.Mutex
	file *os.File
	size int64 // Where the last whole row ends.
}

// csvContent describes the rows that a file has.
type csvContent struct {
	rows     int
	hasValue map[int]bool // The key is the number of a field, from 0.
}

// openCSV changes nothing in a file that exists, since the crawl may yet fail to start.
func openCSV(path string, names []string) (*csvFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := folder.TryLock(file); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	if err := folder.SyncParent(path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &csvFile{file: file, header: csvRow(urlColumn, names)}, nil
}

func csvRow(first string, rest []string) []string {
	row := []string{text.Cell(first)}
	for _, value := range rest {
		row = append(row, text.Cell(value))
	}
	return row
}

// begin empties the file, and writes its header.
func (c *csvFile) begin() error {
	if err := c.file.Truncate(0); err != nil {
		return err
	}
	return c.write(byteOrderMark, [][]string{c.header})
}

// resume readies a file that is not empty for more rows. It returns a warning, or "".
func (c *csvFile) resume(fileSize int64) (warning string, _ error) {
	name := c.file.Name()
	last := make([]byte, 1)
	if _, err := c.file.ReadAt(last, fileSize-1); err != nil {
		return "", err
	}
	endsInMidRow := last[0] != '\n'

	readUpTo, err := c.readRows()
	_, isMalformed := errors.AsType[*csv.ParseError](err)
	switch {
	case isMalformed && endsInMidRow && readUpTo == fileSize:
		// That row's page was not done, so its rows will come again.
		return "a crash had cut the last row of " + name + ", which is removed", c.file.Truncate(c.size)
	case err != nil:
		return "", fmt.Errorf("cannot add to %s: %w; name another file, or use --restart", name, err)
	case endsInMidRow:
		// An editor may have saved a whole row so, and no run would write it again.
		return "the last row of " + name + " had no line break, so a crash may have cut it", c.write("\n", nil)
	}
	return "", nil
}

// readRows sets c.earlier and c.size from the rows up to the first bad one. It returns
// the offset at which it stopped reading.
func (c *csvFile) readRows() (readUpTo int64, _ error) {
	content := bufio.NewReader(c.file)
	start := 0
	if mark, _ := content.Peek(len(byteOrderMark)); string(mark) == byteOrderMark { // The next read meets any error.
		start, _ = content.Discard(len(mark))
	}
	reader := csv.NewReader(content)
	header, err := reader.Read()
	if err != nil || !slices.Equal(header, c.header) {
		return 0, fmt.Errorf("its first row is not %q, which the --field flags give", strings.Join(c.header, ","))
	}

	c.earlier.hasValue = map[int]bool{}
	for {
		c.size = int64(start) + reader.InputOffset()
		row, err := reader.Read()
		readUpTo = int64(start) + reader.InputOffset()
		if errors.Is(err, io.EOF) {
			return readUpTo, nil
		}
		if err != nil {
			return readUpTo, err
		}
		c.earlier.rows++
		for i, value := range row[1:] {
			c.earlier.hasValue[i] = c.earlier.hasValue[i] || value != ""
		}
	}
}

// add writes the records of one page.
func (c *csvFile) add(url string, records [][]string) error {
	var rows [][]string
	for _, record := range records {
		rows = append(rows, csvRow(url, record))
	}
	return c.write("", rows)
}

// write adds prefix and rows to the file. It keeps no buffer, so that they outlast the process.
func (c *csvFile) write(prefix string, rows [][]string) error {
	data := bytes.NewBufferString(prefix)
	if err := csv.NewWriter(data).WriteAll(rows); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.file.WriteAt(data.Bytes(), c.size); err != nil {
		return errors.Join(err, c.file.Truncate(c.size)) // A full disk must not leave half a row.
	}
	c.size += int64(data.Len())
	return nil
}

func (c *csvFile) Sync() error  { return c.file.Sync() }
func (c *csvFile) Close() error { return c.file.Close() }

// startCSV begins the file afresh, unless the crawl may carry on from an earlier run.
func (r *resources) startCSV(s *settings, mayCarryOn bool) error {
	file := r.records.file
	if !mayCarryOn {
		return file.begin()
	}
	info, err := file.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		if !isRedis(s.state) { // A crawl in Redis may well be new.
			r.console.say("crawl: --csv: " + s.records.csv + " is new, so it lacks the pages of earlier runs; --restart reads them again")
		}
		return file.begin()
	}
	warning, err := file.resume(info.Size())
	if warning != "" {
		r.console.say("crawl: --csv: " + warning)
	}
	return err
}
