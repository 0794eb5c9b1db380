package frontier_test

import (
	"testing"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestMemory(t *testing.T) {
	crawlertest.TestFrontier(t, func(*testing.T) frontier.Frontier { return frontier.NewMemory() })
}
