package text

import "bytes"

// EndsOutsideTags reports whether a piece of HTML surely ends between tags, and not
// inside one. It looks only at the end of the piece, and says no when in doubt.
// The piece must start between tags, and must open no comment, no CDATA section
// and no element whose content is text, such as a script.
func EndsOutsideTags(piece []byte) bool {
	end := len(piece) - 1
	for end >= 0 && piece[end] != '>' {
		if piece[end] == '<' {
			return false
		}
		end--
	}
	if end < 0 {
		return true
	}
	// A ">" ends any open tag, unless it is in a quoted value.
	return !mayEndInValue(piece[:end], '"') && !mayEndInValue(piece[:end], '\'')
}

// mayEndInValue reports whether the last such quote follows an "=". Only then can
// it have opened an attribute's value.
func mayEndInValue(piece []byte, quote byte) bool {
	if bytes.IndexByte(piece, quote) < 0 { // Searching forwards is many times quicker.
		return false
	}
	i := bytes.LastIndexByte(piece, quote) - 1
	for i >= 0 && piece[i] <= ' ' {
		i--
	}
	return i >= 0 && piece[i] == '='
}
