package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	err := demo(t.Context(), &out)
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	assert.Contains(t, out.String(), "= 100 of 100 pages")
}
