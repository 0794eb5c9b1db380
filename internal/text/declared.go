package text

import (
	"iter"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
)

// The first group of each pattern is the label of an encoding.
var (
	xmlDeclaration = regexp.MustCompile(`^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)
	cssDeclaration = regexp.MustCompile(`^@charset "([^"]*)";`)
)

// LabelIn returns what follows the first "charset=" in s, in lower case, or "".
func LabelIn(s string) string {
	_, rest, found := strings.Cut(strings.ToLower(s), "charset")
	for found {
		if value, ok := strings.CutPrefix(strings.TrimSpace(rest), "="); ok {
			value = strings.TrimLeft(strings.TrimSpace(value), `"'`)
			if end := strings.IndexAny(value, " \t\n\f\r;\"'"); end >= 0 {
				return value[:end]
			}
			return value
		}
		_, rest, found = strings.Cut(rest, "charset")
	}
	return ""
}

// encodingName returns the standard name of the encoding with this label, or "" if there is none.
func encodingName(label string) string {
	_, name := charset.Lookup(label)
	return name
}

// declared returns the name of the encoding that a body declares for itself, or "".
func declared(kind Kind, body []byte, metaLabels iter.Seq[string]) string {
	var name string
	if kind == HTML {
		name = firstKnown(metaLabels)
	}
	if name == "" {
		opening := xmlDeclaration
		if kind == CSS {
			opening = cssDeclaration
		}
		if m := opening.FindSubmatch(body[:min(len(body), 1024)]); m != nil {
			name = encodingName(string(m[1]))
		}
	}
	switch {
	case strings.HasPrefix(name, "utf-16"): // We could not have read the label in real UTF-16.
		return "utf-8"
	case name == "x-user-defined" && kind == HTML: // The HTML standard has this rule.
		return "windows-1252"
	}
	return name
}

// firstKnown returns the name of the first encoding that one of the labels stands for, or "".
func firstKnown(labels iter.Seq[string]) string {
	for label := range labels {
		if name := encodingName(label); name != "" {
			return name
		}
	}
	return ""
}
