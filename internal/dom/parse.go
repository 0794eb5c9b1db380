package dom

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/net/html"
)

// A tree may take baseBytes, and bytesPerByte more for each byte of its page, up to
// maxTreeBytes. The densest ordinary HTML, "<p>x", needs 56 bytes for each byte.
const (
	baseBytes    = 16 << 20
	bytesPerByte = 100
	maxTreeBytes = 512 << 20
)

// These are the sizes of html.Node and html.Attribute on a 64-bit machine. They
// are fixed, so that every machine refuses the same pages.
const (
	nodeBytes      = 112
	attributeBytes = 48
)

// maxOpen is the parser's own limit on the elements that are open at once.
const maxOpen = 512

// A SizeError reports a page that needs too much memory.
type SizeError string

func (e SizeError) Error() string { return string(e) }

// Parse builds the tree of a page, as a browser that runs no script would.
//
// The parser cannot tell us how large its tree has grown. So we give it only as
// much of the page as is safe by a pessimistic forecast, and measure the result.
// For an ordinary page that is the whole page. For any other, we parse longer and
// longer beginnings. Only the measured size can refuse a page.
func Parse(utf8 []byte, limit *Limit) (*html.Node, error) {
	w := limit.start()
	defer w.timer.Stop()
	allowed := min(baseBytes+bytesPerByte*int64(len(utf8)), maxTreeBytes)
	ahead := forecast{page: utf8}
	var size int64
	for {
		// The extra quarter keeps the steps long when the tree is close to its limit.
		end := ahead.advance(allowed-size+allowed/4, w)
		root, err := html.ParseWithOptions(watchedReader{bytes.NewReader(utf8[:end]), w}, html.ParseOptionEnableScripting(false))
		switch {
		case w.err != nil:
			return nil, w.err
		case err != nil && strings.Contains(err.Error(), "open stack of elements"): // It has no error value.
			return nil, SizeError(fmt.Sprintf("its elements are nested more than %d deep", maxOpen))
		case err != nil:
			return nil, err
		}
		size = treeBytes(root)
		if size > allowed {
			return nil, SizeError(fmt.Sprintf("its tree needs more than %d MiB, the limit for a page of this size", allowed>>20))
		}
		if end == len(utf8) {
			return root, nil
		}
	}
}

func treeBytes(n *html.Node) int64 {
	size := nodeBytes + attributeBytes*int64(len(n.Attr))
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		size += treeBytes(child)
	}
	return size
}

// A watchedReader gives the parser a little at a time, so that it can be stopped.
type watchedReader struct {
	page  *bytes.Reader
	watch *watch
}

func (r watchedReader) Read(p []byte) (int, error) {
	if r.watch.stopped() {
		return 0, r.watch.err
	}
	return r.page.Read(p[:min(len(p), 1024)])
}
