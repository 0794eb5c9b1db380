package cli

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]size{
		"1000": 1000, "0x10": 16, "1_000": 1000, "-1": -1, "9223372036854775807": 1<<63 - 1, "12B": 12,
		"512k": 512 << 10, "1G": 1 << 30, "2GiB": 2 << 30, "2gib": 2 << 30, "10MB": 10e6, "10mb": 10e6, "10 Mb": 10e6,
		"1.5k": 1536, "0.1K": 102, "010k": 10 << 10, "7E": 7 << 60,
	} {
		var got, again size
		assert.NoError(t, got.Set(text), text)
		assert.Equal(t, want, got, text)
		assert.NoError(t, again.Set(got.String()), text)
		assert.Equal(t, want, again, text)
	}
	for _, text := range []string{"", "G", "lots", "1X", "1iB", "1GG", "-1k", "1e3", "1,5G", "1/2k", "1.k"} {
		assert.ErrorIs(t, new(size).Set(text), strconv.ErrSyntax, text)
	}
	for _, text := range []string{"8E", "9223372036854775808", "99999999999G"} {
		assert.ErrorIs(t, new(size).Set(text), errSizeTooHigh, text)
	}
}
