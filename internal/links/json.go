package links

import (
	"bytes"
	"encoding/json"
	"strings"
)

// importMapRefs returns the modules to which a page maps bare names.
func importMapRefs(source []byte) []Ref {
	return jsonRefs(source, func(keys []string, value string) Kind {
		inImports := len(keys) == 2 && keys[0] == "imports"
		inScope := len(keys) == 3 && keys[0] == "scopes"
		isFolder := strings.HasSuffix(value, "/")
		if (inImports || inScope) && !isFolder && isURLSpecifier(value) {
			return Module
		}
		return 0
	})
}

// manifestRefs returns the page and the images that a web app manifest names.
func manifestRefs(source []byte) []Ref {
	return jsonRefs(source, func(keys []string, _ string) Kind {
		if len(keys) > 2 {
			return 0
		}
		switch strings.Join(keys, ".") {
		case "start_url":
			return Metadata
		case "icons.src", "screenshots.src":
			return Asset
		}
		return 0
	})
}

// jsonRefs returns the strings of a JSON text to which kindOf gives a kind. kindOf gets
// the keys that lead to each, to which an array adds none. A text that is not JSON has
// no references, since a browser ignores it too.
func jsonRefs(source []byte, kindOf func(keys []string, value string) Kind) []Ref {
	if !json.Valid(source) { // This also bounds the depth.
		return nil
	}
	r := jsonReader{source: source, decoder: json.NewDecoder(bytes.NewReader(source)), kindOf: kindOf}
	r.decoder.UseNumber() // No number is then too large.
	if r.readValue(nil) != nil {
		return nil
	}
	return r.refs
}

type jsonReader struct {
	source  []byte
	decoder *json.Decoder
	kindOf  func(keys []string, value string) Kind
	refs    []Ref
}

func (r *jsonReader) readValue(keys []string) error {
	before := int(r.decoder.InputOffset())
	token, err := r.decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Delim:
		return r.readMembers(keys, token == '{')
	case string:
		if kind := r.kindOf(keys, token); kind != 0 {
			start := before + bytes.IndexByte(r.source[before:], '"')
			r.refs = append(r.refs, Ref{[]byte(token), kind, start, int(r.decoder.InputOffset())})
		}
	}
	return nil
}

// readMembers reads the rest of an object or an array.
func (r *jsonReader) readMembers(keys []string, isObject bool) error {
	if isObject {
		keys = append(keys, "")
	}
	for r.decoder.More() {
		if isObject {
			key, err := r.decoder.Token()
			if err != nil {
				return err
			}
			keys[len(keys)-1], _ = key.(string) // A key is always a string.
		}
		if err := r.readValue(keys); err != nil {
			return err
		}
	}
	_, err := r.decoder.Token()
	return err
}
