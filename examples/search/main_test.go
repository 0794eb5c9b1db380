package main

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSearch(t *testing.T) {
	files := fstest.MapFS{
		"1.txt":        {Data: []byte("hello world!")},
		"a/b #1%.html": {Data: []byte(`<a href="missing">hello \x1b, hello you</a>`)},
		"robots.txt":   {Data: []byte("User-agent: *\nDisallow: /")},
	}
	var out strings.Builder
	require.NoError(t, search(t.Context(), &out, `hello \w+`, files))
	assert.Equal(t, "file:///1.txt \"hello world\"\nfile:///a/b%20%231%25.html \"hello you\"\n", out.String())

	assert.ErrorContains(t, search(t.Context(), &out, `(`, files), "missing closing )")
	assert.ErrorContains(t, search(t.Context(), &out, `x`, fstest.MapFS{}), "no files")
}
