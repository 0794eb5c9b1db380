package lab_test

import (
	"context"
	"errors"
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

	"github.com/crawler/crawler/lab"
)

func browse(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	err := chromedp.Do(ctx)
	if errors.Is(err, exec.ErrNotFound) && !thorough() {
		t.Skip(err)
	}
	require.NoError(t, err)
	return ctx
}

// With CRAWLLAB_SCREENSHOTS set to a folder, this test saves what it sees there.
func TestPictureInABrowser(t *testing.T) {
	t.Parallel()
	ctx := browse(t)
	const markup = `</script><img src=x onerror="document.title='ran'"><!--`
	source := read(t, mistake("heldlock")) + "\n// " + markup + "\n"
	source = strings.Replace(source, "wg.Wait()", "wg.Wait()\n\tpanic(`"+markup+"`)", 1)
	open := func(name, schedule string) {
		report := grade(t, name, lab.Options{Replay: schedule})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { assert.NoError(t, report.WriteHTML(w)) }))
		t.Cleanup(server.Close)
		require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 720), chromedp.Navigate(server.URL)))
	}
	eval := func(script string) string {
		value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))
		require.NoError(t, err)
		return value
	}
	text := func(selector string) string { return eval(`document.querySelector("` + selector + `").textContent`) }
	press := func(keys string) { require.NoError(t, chromedp.Do(ctx, chromedp.KeyEvent(keys))) }

	open(save(t, source), "diamond")
	assert.Contains(t, text("#count"), "step 1 of")
	press(kb.ArrowRight + kb.ArrowRight + kb.ArrowLeft)
	assert.Contains(t, text("#count"), "step 2 of")
	assert.Equal(t, "Goroutine 1 starts goroutine 2", text("#step"))
	assert.Contains(t, text(".line.now"), "go visit(url)")
	press(kb.End)
	assert.Contains(t, text("#step"), markup)
	assert.Contains(t, text("#verdict"), markup)
	assert.Contains(t, text("#source"), markup)
	assert.Equal(t, "0 4", eval(`document.images.length + " " + document.querySelectorAll("#graph .fetched").length`))
	eval(`(slider.value = 17, slider.dispatchEvent(new Event("input")))`)
	assert.Contains(t, text("#count"), "step 18 of")
	assert.Regexp(t, `waits at line \d+ for a lock that goroutine \d took`, text("#lanes"))
	assert.Equal(t, "true", eval(`document.documentElement.scrollHeight <= innerHeight`), "the page must fit a projector")

	const background = `getComputedStyle(document.body).backgroundColor`
	light := eval(background)
	eval(`theme.click()`)
	assert.NotEqual(t, light, eval(background))

	if dir := os.Getenv("CRAWLLAB_SCREENSHOTS"); dir != "" {
		open(mistake("twosteps"), grade(t, mistake("twosteps"), lab.Options{}).Faults[0].Schedule)
		eval(`show(steps.findIndex(step => step.Fetches.some(page => page.Started > 1)))`)
		for _, name := range []string{"light.png", "dark.png"} {
			image, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), image, 0o600))
			eval(`theme.click()`)
		}
	}
}
