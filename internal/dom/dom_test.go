package dom

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/cascadia"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func safeLength(page []byte, budget int64) int {
	w := (*Limit)(nil).start()
	defer w.timer.Stop()
	return (&forecast{page: page}).advance(budget, w)
}

func TestATreeCannotOutgrowItsPage(t *testing.T) {
	for name, start := range map[string]string{
		"unclosed":             numbered("<b id=%d>", 400),
		"many attributes":      "<b" + numbered(" a%d", 2000) + ">",
		"end tag in a comment": numbered("<i id=%d><!--</i>-->", 400),
		"end tag in a script":  numbered("<i id=%d><script></i></script>", 400),
		"end tag in a value":   numbered(`<U id="%d></u>">`, 400),
		"end tag in an object": numbered("<s id=%d><object></s></object>", 400),
		"style that is no CSS": "<svg><style>" + numbered("<b id=%d>", 400),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse([]byte("<p>"+start+strings.Repeat("<p>x</p>", 10_000)), nil)
		runtime.ReadMemStats(&after)
		assert.ErrorAs(t, err, new(SizeError), name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(150<<20), "%s: the whole tree is over 600 MiB", name)
	}
}

func TestAPessimisticForecastRefusesNothing(t *testing.T) {
	page := []byte("<table>" + numbered("<tr><td><font id=%d>x", 600))
	require.Less(t, safeLength(page, 2*baseBytes), len(page))
	root, err := Parse(page, nil)
	require.NoError(t, err)
	assert.Len(t, strings.Fields(Text(root)), 600)
}

func TestForecastIsNeverTooLow(t *testing.T) {
	pieces := strings.Fields(`<b/id=#> <a/id=#> <i/id=#/x/y/z> <nobr/id=#> </b> </a> </i> <p> </p> <div> </div> <li> x <table> </table>
		<td> </td> <svg> </svg> <title> </title> <select> <object> </object> <template> </template> <!-- --> <x/y=" "> <button> <br> <form> </form>`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		page := "<p>"
		for range 3 { // Growth comes from repeating a few pieces many times.
			unit := ""
			for range 1 + random.IntN(6) {
				unit += pieces[random.IntN(len(pieces))]
			}
			for i := range 30 {
				page += strings.ReplaceAll(unit, "#", fmt.Sprint(i, " "))
			}
		}
		if root, err := Parse([]byte(page), nil); err == nil {
			const emptyPage = 5 * nodeBytes
			// With a last "<", the end is reached only if the whole budget was not spent.
			require.LessOrEqual(t, safeLength([]byte(page+"< "), treeBytes(root)-emptyPage), len(page), page)
		}
	}
}

const nestedPage = `<!doctype html><div id=123 class="a b:c"><p>one, two<!-- c --><p lang=en><b>x</b> <i>y</i><b></b></p>
<div><div class=a><p><i title="a > b)">z</i></p><b></b><p></p><p><b><i></i></b></p></div><p></p></div><i></i><div><b></b></div></div>`

func agreesWithCascadia(t *testing.T, root *html.Node, css string) {
	reference, wantErr := cascadia.ParseGroup(css)
	s, err := Compile(css)
	if wantErr != nil {
		require.Error(t, err, css)
		return
	}
	require.NoError(t, err, css)
	got, err := s.Find(root, nil)
	require.NoError(t, err)
	want := cascadia.QueryAll(root, reference)
	require.Len(t, got, len(want), css)
	for i := range want {
		require.Same(t, want[i], got[i], css)
	}
}

func FuzzSelectorAgreesWithCascadia(f *testing.F) {
	for _, css := range []string{
		"", "*", "a[", "div>p , b+i", ` div /* , */ p/**/b `, `#\31 23 p`, `#\31 23  > p`, `.b\:c p`, `[title="a > b)"]`, `p:contains("one, two") ~ p`,
		`p:matches(^(one|x),? ) + *`, `:NOT( div p, b ):nth-child( 2n + 1 )`, `div:has(p > b):not(:haschild(i)).a`, `[title#=(a > )]`, ":root>*|*",
	} {
		f.Add(css)
	}
	root, err := Parse([]byte(nestedPage), nil)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, css string) { agreesWithCascadia(t, root, css[:min(len(css), 60)]) })
}

func TestCombinatorsAgreeWithCascadia(t *testing.T) {
	root, err := Parse([]byte(nestedPage), nil)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	tests := []string{"div", "p", "b", "i", "*", "*", ".a", ":not(p)", ":has(p b)", ":not(div > div *)", ":contains(x)"}
	for range 10_000 {
		css := tests[random.IntN(len(tests))]
		for range random.IntN(5) {
			css += string("  >+~"[random.IntN(5)]) + tests[random.IntN(len(tests))]
		}
		agreesWithCascadia(t, root, css)
	}
}

func TestParsingStops(t *testing.T) {
	// Each html tag makes the parser go through all the attributes so far.
	slow := []byte(numbered("<html a%d>", 100_000))
	_, err := Parse(slow, NewLimit(t.Context(), 20*time.Millisecond))
	assert.ErrorAs(t, err, new(TimeoutError))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = Parse(slow, NewLimit(ctx, time.Hour))
	assert.Equal(t, context.DeadlineExceeded, err)
}
