// Package filename names files after URLs, for people to read, in a way that
// is legal on Linux, macOS and Windows alike.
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
	maxSegment = 120 // bytes before a suffix; file systems allow 255
	maxFolders = 400 // bytes; macOS allows 1,024 for a whole path
	maxExt     = 12
)

// For returns the preferred path of a URL's file as its segments, the host
// first. If ext is set, such as ".html", the name ends in it. Two URLs may
// prefer the same path.
func For(rawURL, ext string) []string {
	rest := rawURL
	if _, afterScheme, ok := strings.Cut(rawURL, "://"); ok {
		rest = afterScheme
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	host, rest, _ := strings.Cut(rest, "/")
	switch {
	case rest == "", ext == "" && strings.HasSuffix(rest, "/"):
		rest += "index"
	default:
		rest = strings.TrimSuffix(rest, "/")
	}
	parts := strings.Split(rest, "/")

	// A host never starts with a dot here, which leaves such names to the folder's owner.
	host = strings.ReplaceAll(cmp.Or(host, "local"), ":", "_")
	if strings.HasPrefix(host, ".") {
		host = "_" + host
	}
	segments, size, flattened := []string{legal(host, host, false)}, 0, false
	for _, part := range parts[:len(parts)-1] {
		segment := legal(unescape(part), part, false)
		if size += len(segment) + 1; size > maxFolders {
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

func withExt(name, want string) string {
	stem, ext := splitExt(name)
	isHTML := strings.EqualFold(ext, ".html") || strings.EqualFold(ext, ".htm")
	switch {
	case want == "", strings.EqualFold(ext, want), isHTML && want == ".html":
		return name
	case isHTML:
		return stem + want
	}
	return name + want
}

func splitExt(name string) (stem, ext string) {
	if ext = path.Ext(name); len(ext) > maxExt {
		ext = ""
	}
	return strings.TrimSuffix(name, ext), ext
}

// legal returns name if every system allows it. Otherwise, or if forced, it
// returns a repaired name with a suffix from id.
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
	// A mirror is often put under version control, where .git is an order, not a file.
	if isDevice(stem) || strings.EqualFold(stem+ext, ".git") {
		stem = "_" + stem
	}
	if repaired = stem + ext; repaired == name && name != "" && !force {
		return name
	}
	return Suffixed(repaired, id)
}

// isDevice reports whether Windows reserves the name, whatever its extension.
func isDevice(name string) bool {
	name, _, _ = strings.Cut(strings.ToUpper(name), ".")
	switch name = strings.TrimRight(name, " "); name {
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

// Fold returns the same string for any two paths that a file system may take for one.
func Fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(name))) }
