package polite

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/robots"
)

func minute(n int64) time.Time { return time.Unix(1e9+60*n, 0) }

var noRules = robots.Rules{Paths: []byte{}, Sitemaps: []byte{}}

// storedHosts says what each record of the fixture means.
var storedHosts = map[string]hostState{
	"down": {
		closedUntil: minute(1),
		origins: [2]origin{
			{expires: minute(2), rules: noRules, failure: "status 503", redirect: "http://b.test/robots.txt", hops: 1, attempts: 2},
			{expires: minute(3), known: true, rules: robots.Rules{Paths: []byte("-/a\n+/a/b\n"), Sitemaps: []byte("/map.xml\n"), Delay: time.Second}},
		},
		outage: outage{since: minute(4), givenUpUntil: minute(5), failures: 6, status: 502, cause: "bad gateway", probeURL: "https://a.test/b"},
		writer: stamp{id: 77, at: minute(6)},
	},
	"up": {origins: [2]origin{{rules: noRules}, {rules: noRules}}, gavePage: true, writer: stamp{id: 78, at: minute(7)}},
}

// Users have records like those of the fixture, so no line of it is ever changed.
func TestHostsOfVersion2Open(t *testing.T) {
	content, err := os.ReadFile("testdata/hosts-v2.txt")
	require.NoError(t, err)
	got := map[string]hostState{}
	for line := range strings.Lines(string(content)) {
		var name string
		var data []byte
		_, err := fmt.Sscanf(line, "%s %q", &name, &data)
		require.NoError(t, err, line)
		got[name], err = decodeHost(data)
		require.NoError(t, err, name)
	}
	assert.Equal(t, storedHosts, got)
}
