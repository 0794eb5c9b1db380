package text

import "bytes"

// declaresUTF8AsUsual reports whether a page declares UTF-8 in one of the usual
// spellings, with only simple tags before it. Most pages do, and then need no
// tokenizer. A fuzz test holds this to the results of metaLabel.
func declaresUTF8AsUsual(page []byte) bool {
	page = page[:min(len(page), 1024)]
	word := indexCharset(page, 0)
	// An entity, or a letter such as "ſ", could spell an earlier "charset".
	if word < 0 || bytes.Contains(page[:word], []byte("&#")) || !isASCII(page[:word]) {
		return false
	}
	for at := 0; at < word; at++ {
		next := bytes.IndexByte(page[at:word], '<')
		if next < 0 {
			return false
		}
		at += next
		if rest, ok := cutAny(page[at:], `<meta charset="utf-8"`, `<meta http-equiv="content-type" content="text/html; charset=utf-8"`); ok {
			_, endsHere := cutAny(rest, ">", "/>", " />")
			return endsHere && EndsOutsideTags(page[:at])
		}
		if _, isSimple := cutAny(page[at:], "<!doctype", "<?xml", "<html", "<head", "<meta", "<link"); !isSimple {
			return false
		}
	}
	return false
}

// cutAny removes the first of the prefixes that b starts with, in any letter case.
func cutAny(b []byte, prefixes ...string) (rest []byte, ok bool) {
	for _, prefix := range prefixes {
		if len(b) >= len(prefix) && bytes.EqualFold(b[:len(prefix)], []byte(prefix)) {
			return b[len(prefix):], true
		}
	}
	return b, false
}
