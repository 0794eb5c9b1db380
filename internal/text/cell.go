package text

import (
	"regexp"
	"strings"
)

var negativeNumber = regexp.MustCompile(`^-\d+([.,]\d+)?$`)

// Cell keeps a spreadsheet from running s as a formula. Text that could be one gets
// a leading apostrophe. A negative number cannot be one, and stays a number.
func Cell(s string) string {
	// A spreadsheet may skip white space, and one set up for East Asia also takes the wide signs.
	startsWithSign := strings.IndexAny(strings.TrimSpace(s), "=+-@＝＋－＠") == 0
	startsWithControl := strings.IndexAny(s, "\t\r") == 0
	if startsWithControl || (startsWithSign && !negativeNumber.MatchString(s)) {
		return "'" + s
	}
	return s
}
