package diskfrontier_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/internal/fixture"
	"github.com/crawler/crawler/internal/testenv"
)

var damageCases = flag.Int("damage", defaultDamageCases(), "how many damaged files to try")

func defaultDamageCases() int {
	if testenv.Thorough() {
		return 120
	}
	return 40
}

// harm returns a copy of a file with one kind of damage, and what that was.
func harm(seed int, sound []byte) (harmed []byte, what string) {
	dice, pageSize := rand.New(rand.NewPCG(uint64(seed), 0)), os.Getpagesize()
	harmed = slices.Clone(sound)
	used := len(bytes.TrimRight(sound, "\x00"))
	page := dice.IntN(used/pageSize+1) * pageSize
	at := dice.IntN(used)
	switch seed % 8 {
	case 0:
		clear(harmed[page:][:pageSize])
		return harmed, fmt.Sprint("zeroed the page at ", page)
	case 1:
		return harmed[:max(at, 32)], fmt.Sprint("cut at ", at) // A shorter file has nothing to know it by.
	case 2:
		at = dice.IntN(2)*pageSize + dice.IntN(80)
	case 3, 4: // A page's structure is at its start.
		at = page + dice.IntN(48)
	}
	harmed[at] ^= 1 << dice.IntN(8)
	return harmed, fmt.Sprint("flipped a bit at ", at)
}

// drain finishes every task that is ready, with links to known and new keys.
// It returns all that the frontier said on the way.
func drain(t *testing.T, path string) (said []string, err error) {
	f, err := diskfrontier.Open(path)
	if err != nil {
		return nil, err
	}
	ctx := t.Context()
	err = f.Revive(ctx)
	for round := 0; err == nil; round++ {
		var b frontier.Batch
		if b, err = f.Lease(ctx, 200, time.Hour); err != nil {
			break
		} else if len(b.Leases) == 0 {
			said = append(said, fmt.Sprint(b.Unfinished, b.Parked))
			require.True(t, b.Unfinished == 0 || b.Wait > 0, "the caller would spin")
			break
		}
		require.Less(t, round, 1000, "the crawl does not end")
		var results []frontier.Result
		for _, l := range b.Leases {
			said = append(said, fmt.Sprintf("%s %s %d %x %x %x %d %d", l.Key, l.Host, l.Depth, l.Data, l.Memo, l.HostData, l.HostLimit, l.Lost))
			results = append(results, frontier.Result{ID: l.ID})
		}
		results[0].Children = manyTasks(0, 700)
		err = f.Settle(ctx, results)
	}
	return said, f.Close() // Close returns the error of any earlier call.
}

// halfDone returns a file with trees of several levels, large values and free pages.
func halfDone(t *testing.T) []byte {
	path := newPath(t)
	f := open(t, path)
	tasks := manyTasks(0, 600)
	for i := range tasks {
		tasks[i].Host, tasks[i].Depth, tasks[i].Urgent = fmt.Sprint("host", i%100), 1, i%7 == 0
	}
	require.NoError(t, f.Push(t.Context(), tasks))
	for range 3 {
		require.NoError(t, f.Close())
		f = open(t, path)
		for i, l := range lease(t, f, 90).Leases[5:] {
			r := frontier.Result{ID: l.ID, Park: i%9 == 0, Memo: []byte(l.Key), HostLimit: 4}
			if i == 0 {
				r.HostData = bytes.Repeat([]byte("rules"), 2000)
			}
			require.NoError(t, f.Settle(t.Context(), []frontier.Result{r}))
		}
	}
	require.NoError(t, f.Close())
	return read(t, path)
}

func TestDamageIsNoticedOrHarmless(t *testing.T) {
	sound, path := halfDone(t), newPath(t)
	want, err := drain(t, write(t, sound))
	require.NoError(t, err)
	require.Greater(t, len(want), 600)
	refused := 0
	for seed := range *damageCases {
		harmed, what := harm(seed, sound)
		require.NoError(t, os.WriteFile(path, harmed, 0o600))
		got, err := drain(t, path)
		if err == nil {
			require.True(t, slices.Equal(want, got), "seed %d %s, and the crawl differs", seed, what)
			// A wrong list of free pages would show only after the commits.
			require.NoError(t, open(t, path).Close(), "seed %d %s", seed, what)
			continue
		}
		refused++
		require.ErrorIs(t, err, diskfrontier.ErrDamaged, "seed %d %s", seed, what)
		require.ErrorContains(t, err, path)
		require.True(t, bytes.Equal(harmed, read(t, path)), "seed %d %s, and the file was written to", seed, what)
	}
	t.Logf("%d of %d files were refused", refused, *damageCases)
	require.Greater(t, refused, *damageCases/4)
}

// Format 1 has no checksum, so a changed value can pass. A crash or a false end cannot.
func TestDamageInFormat1(t *testing.T) {
	sound, path := stored(t, 1, fixture.Fill), newPath(t)
	for seed := range *damageCases {
		harmed, what := harm(seed, sound)
		require.NoError(t, os.WriteFile(path, harmed, 0o600))
		if got, err := drain(t, path); err != nil {
			require.ErrorContains(t, err, path)
		} else {
			require.NotEqual(t, "0 0", got[len(got)-1], "seed %d %s, and the crawl is over too soon", seed, what)
		}
	}
}
