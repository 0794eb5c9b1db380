// Package filename names files after URLs. The names are easy for people to
// read, and are legal on Linux, macOS and Windows.
package filename

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	maxSegment = 120 // File systems allow 255 bytes in a name, and suffixes need room too.
	maxFolders = 400 // macOS allows 1,024 bytes in a whole path.
	maxExt     = 12
)

// For returns the preferred path of a URL's file as its segments, the host
// first. If ext is set, such as ".html", the name ends in it. Two URLs may
// prefer the same path.
func For(rawURL, ext string) []string { return segmentsOf(rawURL, ext, ext == "") }

// AsServed is like [For], but /docs/ becomes docs/index.html and not docs.html.
// A relative URL that a script makes then leads to the same file as on the site.
func AsServed(rawURL, ext string) []string { return segmentsOf(rawURL, ext, true) }

func segmentsOf(rawURL, ext string, useIndex bool) []string {
	rest := rawURL
	if _, afterScheme, ok := strings.Cut(rawURL, "://"); ok {
		rest = afterScheme
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	host, rest, _ := strings.Cut(rest, "/")
	switch {
	case rest == "", useIndex && strings.HasSuffix(rest, "/"):
		rest += "index"
	default:
		rest = strings.TrimSuffix(rest, "/")
	}
	parts := strings.Split(rest, "/")

	// A host's folder never starts with a dot, so a site cannot write into .crawler.
	host = strings.ReplaceAll(cmp.Or(host, "local"), ":", "_")
	if strings.HasPrefix(host, ".") {
		host = "_" + host
	}
	segments := []string{legal(host, host, false)}
	size := 0
	flattened := false // Some folders were left out, so the file's name needs a hash.
	for _, part := range parts[:len(parts)-1] {
		segment := legal(unescape(part), part, false)
		size += len(segment) + 1
		if size > maxFolders {
			flattened = true
			break
		}
		segments = append(segments, segment)
	}

	name := withExt(unescape(parts[len(parts)-1]), ext)
	if hasQuery {
		stem, ext := splitExt(name)
		name = stem + "_" + strings.ReplaceAll(unescape(query), ".", "_") + ext
	}
	return append(segments, legal(name, rawURL, hasQuery || flattened))
}

func unescape(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// HasExt reports whether name ends in want, or in an ending that means the same.
// Every name has the empty ending.
func HasExt(name, want string) bool {
	switch ext := strings.ToLower(path.Ext(name)); want {
	case "", ext:
		return true
	case ".html":
		return ext == ".htm"
	case ".js":
		return ext == ".mjs"
	}
	return false
}

func withExt(name, want string) string {
	switch {
	case HasExt(name, want):
		return name
	case HasExt(name, ".html"):
		return strings.TrimSuffix(name, path.Ext(name)) + want
	}
	return name + want
}

// splitExt keeps an ending such as ".tar.gz" in one piece, because programs need both parts.
func splitExt(name string) (stem, ext string) {
	ext = path.Ext(name)
	if len(ext) > maxExt {
		ext = ""
	}
	stem = strings.TrimSuffix(name, ext)
	switch strings.ToLower(ext) {
	case ".gz", ".bz2", ".xz", ".zst", ".lz", ".lzma", ".z":
		if inner := path.Ext(stem); strings.EqualFold(inner, ".tar") {
			return strings.TrimSuffix(stem, inner), inner + ext
		}
	}
	return stem, ext
}

// legal returns name if every system allows it. Otherwise, or if force is set,
// it repairs the name and adds a hash of id, so that repaired names stay distinct.
func legal(name, id string, force bool) string {
	repaired := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`<>:"/\|?*`, r) {
			return '_'
		}
		return r
	}, name)
	stem, ext := splitExt(strings.TrimRight(repaired, ". "))
	if len(stem) > maxSegment {
		stem = strings.TrimRight(strings.ToValidUTF8(stem[:maxSegment], ""), ". ")
	}
	// A mirror is often kept in Git, which would take a folder named .git for its own settings.
	if isDevice(stem) || strings.EqualFold(stem+ext, ".git") {
		stem = "_" + stem
	}
	repaired = stem + ext
	if repaired == name && name != "" && !force {
		return name
	}
	return Suffixed(repaired, id)
}

// isDevice reports whether Windows reserves the name, whatever its extension.
func isDevice(name string) bool {
	name, _, _ = strings.Cut(strings.ToUpper(name), ".")
	name = strings.TrimRight(name, " ")
	switch name {
	case "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$":
		return true
	}
	number := strings.TrimPrefix(strings.TrimPrefix(name, "COM"), "LPT")
	return number != name && len([]rune(number)) == 1 && strings.ContainsAny(number, "0123456789¹²³")
}

// Suffixed returns name with a hash of id before its extension.
func Suffixed(name, id string) string {
	sum := sha256.Sum256([]byte(id))
	stem, ext := splitExt(name)
	return stem + "-" + hex.EncodeToString(sum[:4]) + ext
}

// Fold returns the same string for two paths that differ only in letter case or
// in how their accents are encoded. Some file systems treat those as one path.
func Fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(name))) }
