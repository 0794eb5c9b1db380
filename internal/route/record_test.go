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
)

const home, target = "https://a.test/", "https://a.test/b"

var login = Payload{Method: "POST", ContentType: "text/plain", Body: "name=\x00\xff"}

// storedGoals says what each task of the fixture means. Each flag has a task of its
// own, so that the test notices if two flags change places.
var storedGoals = map[string]Goal{
	"saved-attempt":   {Action: Fetch, URL: target, Trail: Trail{SavedAttempt: true}},
	"was-parked":      {Action: Fetch, URL: target, Trail: Trail{WasParked: true}},
	"failed-before":   {Action: Fetch, URL: target, Trail: Trail{FailedBefore: true}},
	"check-store":     {Action: Fetch, URL: target, Trail: Trail{CheckStore: true}},
	"urgent":          {Action: Fetch, URL: target, Trail: Trail{Urgent: true}},
	"not-before":      {Action: Fetch, URL: target, Trail: Trail{NotBefore: time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)}},
	"referrer-policy": {Action: Fetch, URL: target, Trail: Trail{Parent: home, Asset: true, ReferrerPolicy: "origin"}},
	"trapped":         {Action: Trapped, URL: target, Trail: Trail{Parent: home, ParentSum: "\x01\x02\x03\xff"}},
	"send":            {Action: Send, URL: target, Trail: Trail{Parent: home, Payload: login}},
	"send-again":      {Action: Send, URL: target, Trail: Trail{Parent: home, Payload: Payload{login.Method, login.ContentType, login.Body, "+RUN.2"}}},
	"maybe-sent":      {Action: Send, URL: target, Trail: Trail{Payload: Payload{Method: "DELETE"}, MaybeSent: true}},
	"result":          {Action: AfterSend, URL: target, Trail: Trail{Chain: []string{home}, SendID: "0123456789abcdef0123456789abcdef"}},
	"moved-seed": {Action: ReadSitemap, URL: target, Trail: Trail{
		Parent: home, From: home + "from", Depth: 3, Chain: []string{home + "1", home + "2"}, Returned: true,
		Nesting: 2, Guessed: true, Attempts: 1, Data: "mine", MovedSeed: "https://www.a.test/",
	}},
}

var storedMemo = Edges{
	Trail: Trail{Parent: home, Depth: 2, ReferrerPolicy: "origin"},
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

		// If the key changed, a resumed crawl would send the same form again.
		edge := Edge{Action: want.Action, URL: want.URL, Payload: &want.Trail.Payload}
		assert.Equal(t, records[name].Key, edge.key(&want.Trail), name)
	}
}

func TestABadSeedOpens(t *testing.T) {
	got, err := decodeGoal(readRecords(t)["bad"])
	require.NoError(t, err)
	assert.Equal(t, Goal{Action: BadSeed, URL: "not a URL", Trail: Trail{From: "no scheme", Data: "mine"}}, got)
}

func TestMemoOfVersion2Opens(t *testing.T) {
	got, err := decodeEdges(readRecords(t)["memo"].Data)
	require.NoError(t, err)
	assert.Equal(t, storedMemo, got)
}

func TestEveryFieldOfATrailIsInTheFixture(t *testing.T) {
	for field := range reflect.TypeFor[Trail]().Fields() {
		isSet := false
		for _, goal := range storedGoals {
			isSet = isSet || !reflect.ValueOf(goal.Trail).FieldByIndex(field.Index).IsZero()
		}
		assert.True(t, isSet, "add a task that has %s", field.Name)
	}
}
