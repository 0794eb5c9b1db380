package route

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
)

const home, target = "https://a.test/", "https://a.test/b"

var login = Payload{Method: "POST", ContentType: "text/plain", Body: "name=\x00\xff"}

// storedGoals says what each task of the fixture means. Each flag has a task of its
// own, so that the test notices if two flags change places.
var storedGoals = map[string]Goal{
	"saved-attempt":   {Fetch, target, Trail{Tries: Tries{Tries: polite.Tries{WentToBack: true}}}},
	"failed-before":   {Fetch, target, Trail{Tries: Tries{Tries: polite.Tries{HasFailed: true}}}},
	"refunded":        {Fetch, target, Trail{Tries: Tries{Tries: polite.Tries{Refunds: 2, Outages: 11}}}},
	"was-parked":      {Fetch, target, Trail{Tries: Tries{WasParked: true}}},
	"check-store":     {Fetch, target, Trail{Tries: Tries{CheckStore: true}}},
	"not-before":      {Fetch, target, Trail{Tries: Tries{NotBefore: time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)}}},
	"urgent":          {Fetch, target, Trail{Path: Path{Urgent: true}}},
	"referrer-policy": {Fetch, target, Trail{Path: Path{Parent: home, Asset: true, ReferrerPolicy: "origin"}}},
	"trapped":         {Trapped, target, Trail{Path: Path{Parent: home, ParentSum: "\x01\x02\x03\xff"}}},
	"send":            {Send, target, Trail{Path: Path{Parent: home}, Send: login}},
	"send-again":      {Send, target, Trail{Path: Path{Parent: home}, Send: Payload{login.Method, login.ContentType, login.Body, "+RUN.2"}}},
	"maybe-sent":      {Send, target, Trail{Send: Payload{Method: "DELETE"}, Tries: Tries{MaybeSent: true}}},
	"result":          {AfterSend, target, Trail{Hops: Hops{Chain: []string{home}, SendID: "0123456789abcdef0123456789abcdef"}}},
	"moved-seed": {ReadSitemap, target, Trail{
		Path:  Path{Parent: home, From: home + "from", Depth: 3, Nesting: 2, Guessed: true, Data: "mine", MovedSeed: "https://www.a.test/"},
		Hops:  Hops{Chain: []string{home + "1", home + "2"}, Returned: true},
		Tries: Tries{Tries: polite.Tries{Attempts: 1}},
	}},
}

var storedMemo = Edges{
	Trail: Trail{Path: Path{Parent: home, Depth: 2, ReferrerPolicy: "origin"}},
	List: []Edge{
		{Action: Fetch, URL: target, Urgent: true},
		{Action: Send, URL: target, Payload: &login, Data: "mine", Urgent: true},
		{Action: Send, URL: target, Payload: &Payload{Method: "DELETE"}},
		{Action: AfterSend, URL: target, Cost: SameDepth},
		{Action: Trapped, URL: target + "/b"},
		{Action: Fetch, URL: home + "i.png", Cost: AssetOfPage, Asset: true},
	},
}

// readRecords returns the fixture's records by name. Users have records like these,
// so no line of it is ever changed. A new field or action gets a new line.
func readRecords(t *testing.T) map[string]frontier.Task {
	content, err := os.ReadFile("testdata/records-v2.txt")
	require.NoError(t, err)
	records := map[string]frontier.Task{}
	for line := range strings.Lines(string(content)) {
		var name string
		var task frontier.Task
		_, err := fmt.Sscanf(line, "%s %q %q", &name, &task.Key, &task.Data)
		require.NoError(t, err, line)
		records[name] = task
	}
	return records
}

func TestTasksOfVersion2Open(t *testing.T) {
	records := readRecords(t)
	for name, want := range storedGoals {
		got, err := decodeGoal(records[name])
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)

		assert.Equal(t, records[name].Data, want.encode(), name)

		// If the key changed, a resumed crawl would send the same form again.
		edge := Edge{Action: want.Action, URL: want.URL, Payload: &want.Send}
		assert.Equal(t, records[name].Key, edge.key(&want.Trail), name)
	}
}

func TestABadSeedOpens(t *testing.T) {
	got, err := decodeGoal(readRecords(t)["bad"])
	require.NoError(t, err)
	assert.Equal(t, Goal{Action: BadSeed, URL: "not a URL", Trail: Trail{Path: Path{From: "no scheme", Data: "mine"}}}, got)
}

func TestMemoOfVersion2Opens(t *testing.T) {
	got, err := decodeEdges(readRecords(t)["memo"].Data)
	require.NoError(t, err)
	assert.Equal(t, storedMemo, got)
}

func TestEveryFieldOfATrailIsInTheFixture(t *testing.T) {
	for part := range reflect.TypeFor[Trail]().Fields() {
		for _, field := range reflect.VisibleFields(part.Type) {
			isSet := false
			for _, goal := range storedGoals {
				isSet = isSet || !reflect.ValueOf(goal.Trail).FieldByIndex(part.Index).FieldByIndex(field.Index).IsZero()
			}
			assert.True(t, isSet, "add a task that has %s.%s", part.Name, field.Name)
		}
	}
}
