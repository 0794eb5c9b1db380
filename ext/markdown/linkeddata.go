package markdown

import (
	"cmp"
	"encoding/json"
	"strings"
)

// linkedData holds the things that a page's JSON-LD describes at its top level. What
// is nested in them, such as a comment with an author of its own, is not among them.
type linkedData []thing

// A thing is a JSON-LD object. Any of its values may be a text, an object or a list.
type thing map[string]any

// readLinkedData passes over a script that is not JSON, which states nothing.
func readLinkedData(scripts []string) linkedData {
	var data linkedData
	for _, script := range scripts {
		if !strings.Contains(script, `"author"`) && !strings.Contains(script, `"datePublished"`) {
			continue // A shop's data can be as long as its page, and slow to read.
		}
		var value any
		if err := json.Unmarshal([]byte(script), &value); err != nil {
			continue
		}
		for _, t := range things(value) {
			data = append(data, t)
			data = append(data, things(t["@graph"])...)
		}
	}
	return data
}

// things returns the objects in a value. A text is taken for the name of one.
func things(value any) []thing {
	switch value := value.(type) {
	case string:
		return []thing{{"name": value}}
	case map[string]any:
		return []thing{value}
	case []any:
		var all []thing
		for _, item := range value {
			all = append(all, things(item)...)
		}
		return all
	}
	return nil
}

func (t thing) text(key string) string {
	text, _ := t[key].(string)
	return text
}

// isPage reports whether t is the page or the text on it, and not something that the
// page is about, such as a book or a review of a product.
func (t thing) isPage() bool {
	for _, kind := range things(t["@type"]) {
		for _, suffix := range []string{"Article", "Posting", "Page", "Recipe", "HowTo", "Report"} {
			if strings.HasSuffix(kind.text("name"), suffix) {
				return true
			}
		}
	}
	return false
}

func (d linkedData) published() string {
	return d.agreed(func(t thing) string { return t.text("datePublished") })
}

func (d linkedData) author() string {
	const maxName = 200             // In bytes. Many things may refer to one name, and each copies it.
	nameByID := map[string]string{} // An author may be only the id of another thing.
	for _, t := range d {
		if id := t.text("@id"); id != "" && len(t.text("name")) <= maxName {
			nameByID[id] = t.text("name")
		}
	}
	return d.agreed(func(t thing) string {
		var names []string
		for _, author := range things(t["author"]) {
			name := cmp.Or(author.text("name"), nameByID[author.text("@id")])
			if !isWebURL(name) {
				names = append(names, name)
			}
		}
		return joinNames(names)
	})
}

// agreed returns the value that the page's things have, or "" if they differ, as on
// a page that lists several articles.
func (d linkedData) agreed(valueOf func(thing) string) string {
	agreed := ""
	for _, t := range d {
		if !t.isPage() {
			continue
		}
		value := valueOf(t)
		if agreed == "" {
			agreed = value
		} else if value != "" && value != agreed {
			return ""
		}
	}
	return agreed
}
