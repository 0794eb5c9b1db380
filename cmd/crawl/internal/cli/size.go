package cli

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// A size is the value of a flag that counts bytes. As in GNU tools, K and KiB are
// 1,024 bytes, and KB is 1,000.
type size int64

const sizeUnits = "kmgtpe"

var (
	sizeSyntax     = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:b|([` + sizeUnits + `])(b|ib)?)?$`)
	errSizeTooHigh = errors.New("the size does not fit in 63 bits")
)

// Set rounds a fraction of a byte down.
func (s *size) Set(text string) error {
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		*s = size(n)
		return nil
	}
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return strconv.ErrSyntax
	}
	number := parts[1]
	unit := parts[2]
	ending := parts[3]
	n, ok := new(big.Rat).SetString(number)
	if !ok {
		return strconv.ErrSyntax
	}
	step := big.NewRat(1024, 1)
	if ending == "b" {
		step = big.NewRat(1000, 1)
	}
	for i := 0; unit != "" && i <= strings.Index(sizeUnits, unit); i++ {
		n.Mul(n, step)
	}
	whole := new(big.Int).Quo(n.Num(), n.Denom())
	if !whole.IsInt64() {
		return errSizeTooHigh
	}
	*s = size(whole.Int64())
	return nil
}

func (s *size) String() string {
	n := int64(*s)
	unit := ""
	for i := 0; n != 0 && n%1024 == 0; i++ {
		n /= 1024
		unit = strings.ToUpper(sizeUnits[i : i+1])
	}
	return strconv.FormatInt(n, 10) + unit
}

func (*size) Type() string { return "size" }
