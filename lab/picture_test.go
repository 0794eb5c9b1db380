package lab_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/lab"
)

// A browser is a real one, which can reach only this machine.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func browse(t *testing.T) browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	err := chromedp.Do(ctx)
	if errors.Is(err, exec.ErrNotFound) && !testenv.Thorough() {
		t.Skip(err)
	}
	require.NoError(t, err)
	return browser{t, ctx}
}

type screen struct{ width, height int64 }

var (
	phone     = screen{390, 844}
	projector = screen{1024, 768}
	monitor   = screen{1920, 1080}
)

// picture serves the picture of one schedule, and returns its URL.
func picture(t *testing.T, name, schedule string) string {
	t.Helper()
	report := grade(t, name, lab.Options{Replay: schedule})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { assert.NoError(t, report.WriteHTML(w)) }))
	t.Cleanup(server.Close)
	return server.URL
}

func (b browser) open(url string, s screen) {
	require.NoError(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(s.width, s.height), chromedp.Navigate(url)))
}

func (b browser) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	require.NoError(b.t, err, script)
	return value
}

func (b browser) text(selector string) string {
	return b.eval(fmt.Sprintf(`document.querySelector(%q).textContent`, selector))
}

func (b browser) press(keys string) {
	require.NoError(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// all reports whether a selector matches, and a condition holds of each element e that it matches.
func (b browser) all(selector, condition string) bool {
	return b.eval(fmt.Sprintf(`(all => all.length > 0 && all.every(e => %s))([...document.querySelectorAll(%q)])`, condition, selector)) == "true"
}

// inView reports whether elements are wholly in the window, with nothing over their middles.
func (b browser) inView(selector string) bool {
	return b.all(selector, `(r => r.top >= 0 && r.bottom <= innerHeight && r.right <= innerWidth &&
		e.contains(document.elementFromPoint(r.x + r.width/2, r.y + r.height/2)))(e.getBoundingClientRect())`)
}

// await waits for an answer from the server, by what it changes in the page.
func (b browser) await(condition string) {
	b.t.Helper()
	for b.eval(condition) != "true" { // This ends with the browser's context.
		time.Sleep(10 * time.Millisecond)
	}
}

// shoot saves what is shown, if CRAWLLAB_SCREENSHOTS names a folder.
func (b browser) shoot(name string) {
	dir := os.Getenv("CRAWLLAB_SCREENSHOTS")
	if dir == "" {
		return
	}
	image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+"-"+b.eval("innerWidth")+".png"), image, 0o600))
}

func TestPictureInABrowser(t *testing.T) {
	t.Parallel()
	b := browse(t)
	const markup = `</script><img src=x onerror="document.title='ran'"><!--`
	source := read(t, mistake("heldlock")) + "\n// " + markup + "\n"
	source = strings.Replace(source, "wg.Wait()", "wg.Wait()\n\tpanic(`"+markup+"`)", 1)

	b.open(picture(t, save(t, source), "diamond"), screen{1280, 720})
	assert.Contains(t, b.text("#step"), markup, "it opens at the fault")
	assert.Contains(t, b.text("#verdict"), markup)
	assert.Contains(t, b.text("#source"), markup)
	assert.Equal(t, "0 4", b.eval(`document.images.length + " " + document.querySelectorAll("#graph .fetched").length`))
	b.press(kb.Home)
	assert.Contains(t, b.text("#count"), "step 1 of")
	b.press(kb.ArrowRight + kb.ArrowRight + kb.ArrowLeft)
	assert.Contains(t, b.text("#count"), "step 2 of")
	assert.Equal(t, "Goroutine 1 starts goroutine 2", b.text("#step"))
	assert.Contains(t, b.text(".line.now"), "go visit(url)")
	b.eval(`(slider.value = 21, slider.dispatchEvent(new Event("input")))`)
	assert.Contains(t, b.text("#count"), "step 22 of")
	assert.Regexp(t, `waits at line \d+ for a lock that goroutine \d took`, b.text("#lanes"))
	assert.Equal(t, "true", b.eval(`document.documentElement.scrollHeight <= innerHeight`), "the page must fit a projector")
	b.eval(`fault.click()`)
	assert.Contains(t, b.text("#step"), markup)

	const background = `getComputedStyle(document.body).backgroundColor`
	light := b.eval(background)
	b.eval(`theme.click()`)
	assert.NotEqual(t, light, b.eval(background))
}

func TestPictureOnEveryScreen(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	b := browse(t)
	pictures := map[string]string{
		"duplicate": picture(t, mistake("twosteps"), "diamond+0.1+2.1+14.1+18.2+20.2"),
		"silent":    picture(t, mistake("silentworker"), "broken"),
		"deadlock":  picture(t, "testdata/solutions/semaphore_held.go", "wide"),
		"depth":     picture(t, save(t, program(t, "extra_parameters")), "shortcut+slow3"),
	}
	race := picture(t, save(t, program(t, "lock_by_value")), "wide+free")

	for _, s := range []screen{phone, projector, monitor} {
		for name, url := range pictures {
			b.open(url, s)
			b.shoot(name)
			where := fmt.Sprint(name, s)
			assert.Equal(t, "true", b.eval(`document.documentElement.scrollWidth <= innerWidth`), where)
			assert.True(t, b.inView("#verdict p, #lanes, #back, #next, #fault"), where)
			assert.True(t, b.all("#verdict, #verdict p, .who", `e.scrollHeight <= e.clientHeight + 1 && e.scrollWidth <= e.clientWidth`), where)
			assert.True(t, b.all("#graph .path, #graph .chip", `e.getBoundingClientRect().height >= 15`), where)
			assert.True(t, b.all("#legend", `e.checkVisibility()`), where)
		}
		b.open(race, s)
		b.shoot("race")
		assert.True(t, b.inView(".line.named"), s)
		assert.True(t, b.all("#controls, #lanes", `!e.checkVisibility()`), s)
	}

	b.open(pictures["duplicate"], phone)
	assert.Equal(t, "Goroutine 6 calls Fetch for /c", b.text("#step"))
	b.press(kb.Home)
	var x, y float64
	_, err := fmt.Sscan(b.eval(`(r => (r.x + r.width/2) + " " + (r.y + r.height/2))(next.getBoundingClientRect())`), &x, &y)
	require.NoError(t, err)
	for range 10 {
		require.NoError(t, chromedp.Do(b.ctx, chromedp.MouseClickXY(x, y)))
	}
	assert.Contains(t, b.text("#count"), "step 11 of")

	b.open(pictures["duplicate"], projector)
	b.eval(`show(scene.Steps.findIndex(step => step.Text === "puts /c in seen"))`)
	assert.Equal(t, "/cclaimed", b.text("#graph .claimed"))

	b.open(pictures["silent"], projector)
	b.eval(`show(scene.Steps.findIndex(step => step.G === 4 && step.Text === "ends"))`)
	assert.Contains(t, b.text(".line.now"), "return // MISTAKE")

	b.open(pictures["deadlock"], projector)
	assert.Equal(t, "g9+17", b.text(".line.named .who"), "a crowd at one line is counted")

	b.open(pictures["depth"], projector)
	assert.Contains(t, b.text("#lanes"), "/d at depth 1")
	assert.Contains(t, b.text("#step"), "finds /d in s.urls", "it opens where the short path is turned away")
}

func TestPlayInABrowser(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	b := browse(t)
	page := play(t, mistake("twosteps"), "diamond")
	choose := func(script string) {
		before := b.eval("played.length")
		b.eval(script + ".click()")
		b.await("played.length > " + before)
	}
	for _, s := range []screen{phone, monitor, projector} {
		b.open(page, s)
		b.await("played.length === 1")
		first := b.text("#moves")
		choose(`moves.lastChild`)
		b.eval(`byId("undo").click()`)
		assert.Equal(t, first, b.text("#moves"))

		// The student keeps back each goroutine that is about to mark /c, for as long as another can go.
		for turn := 0; b.all("#moves button", "true"); turn++ {
			if turn == 20 {
				b.shoot("play")
				assert.True(t, b.inView("#moves button, #undo, #lanes"), s)
			}
			choose(`([...moves.querySelectorAll("button")].find(m => !m.textContent.includes("(/c) line 25")) ?? moves.lastChild)`)
		}
		b.shoot("broke")
		assert.Contains(t, b.text("#verdict"), "tested and marked in two steps")
	}
	_, schedule, _ := strings.Cut(b.text("#verdict"), "--replay ")
	assert.Equal(t, "duplicate", kinds(grade(t, mistake("twosteps"), lab.Options{Replay: schedule})))
}

func TestNoArrowCrossesAPage(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	t.Parallel()
	b := browse(t)
	b.open(play(t, mistake("plainseen"), "single"), projector)
	for _, site := range []string{"broken", "diamond", "twice", "chain", "shortcut", "mirror"} {
		b.eval(fmt.Sprintf(`(sitename.value = %q, sitename.dispatchEvent(new Event("change", {bubbles: true})))`, site))
		b.await(fmt.Sprintf(`scene?.Site.Name === %q`, site))
		b.shoot("site-" + site)
		assert.True(t, b.all("#graph .link", `Array.from({length: 101}, (_, i) => e.getPointAtLength(e.getTotalLength() * i / 100))
			.map(p => new DOMPoint(p.x, p.y).matrixTransform(e.getScreenCTM()))
			.every(p => [...document.querySelectorAll("#graph rect")].map(rect => rect.getBoundingClientRect())
				.every(r => p.x < r.left || p.x > r.right || p.y < r.top || p.y > r.bottom))`), site)
	}
}
