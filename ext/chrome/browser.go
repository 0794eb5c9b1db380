package chrome

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// A browser that takes longer than these limits counts as hung, and is killed.
const (
	startTimeout = time.Minute
	tabTimeout   = 20 * time.Second // This is the time to open or close a tab.
	exitTimeout  = 3 * time.Second
)

// A browser is one process, with its children and its temporary profile.
type browser struct {
	ctx  context.Context // It comes from chromedp, and ends when the process does.
	kill func()          // It kills the process and returns at once.
	stop func()          // It returns when the process and its files are gone.
}

// flags returns the browser's options. It leaves out --no-sandbox, which
// chromedp adds only when the user is root.
func flags(program string) []chromedp.ExecAllocatorOption {
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		// No host resolves, not even an address. So whatever is not intercepted
		// fails, and cannot get around the private-address rule.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true),
		// WebRTC sends UDP without resolving. Builds differ in the flag's name.
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),

		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-features", "Translate,MediaRouter,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"+
			// These prepare parts of each new window that nobody will use.
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"+
			"PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
		chromedp.Flag("disable-popup-blocking", false),
		chromedp.Flag("blink-settings", "imagesEnabled=false"),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 1024),
	)
	if program != "" {
		opts = append(opts, chromedp.ExecPath(program))
	}
	return opts
}

func launch(ctx context.Context, program string) (*browser, error) {
	life, kill := context.WithCancel(context.Background())
	allocator, waitForProcess := chromedp.NewExecAllocator(life, flags(program)...)
	silent := func(string, ...any) {}
	browserCtx, release := chromedp.NewContext(allocator, chromedp.WithLogf(silent), chromedp.WithErrorf(silent))
	b := &browser{ctx: browserCtx, kill: kill}
	b.stop = sync.OnceFunc(func() {
		if browserCtx.Err() == nil { // A browser that is asked to exit removes its temporary files.
			timer := time.AfterFunc(exitTimeout, kill)
			defer timer.Stop()
			_ = chromedp.Cancel(browserCtx) // If this fails, the kill below ends the browser.
		}
		kill()
		release()
		waitForProcess()
	})

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	callOffKill := context.AfterFunc(ctx, kill)
	err := chromedp.Do(browserCtx) // With no action, this only starts the process.
	inTime := callOffKill()
	if !inTime {
		err = ctx.Err()
	}
	if err == nil {
		return b, nil
	}
	kill()
	b.stop()
	if program == "" && errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("found no browser: install Chrome or Chromium, or give its path (%w)", exec.ErrNotFound)
	}
	return nil, fmt.Errorf("starting %s: %w", cmp.Or(program, "the browser"), err)
}

// killIfHung kills the browser unless the timer is stopped within tabTimeout.
func (b *browser) killIfHung() *time.Timer { return time.AfterFunc(tabTimeout, b.kill) }

func (b *browser) checkSelector(selector string) error {
	watchdog := b.killIfHung()
	defer watchdog.Stop()
	const isSelector = `s => { try { document.querySelector(s); return true } catch { return false } }`
	valid, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("(%s)(%s)", isSelector, quote(selector))))
	if err != nil {
		return err
	}
	if !valid {
		return fmt.Errorf("%q is not a CSS selector", selector)
	}
	return nil
}

// quote returns s as a JavaScript string.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // Encoding a string cannot fail.
	return string(quoted)
}

// A tab is in a browser context of its own, with its own storage and processes.
type tab struct {
	browser *browser
	ctx     context.Context // It comes from chromedp.
	release func()
}

func (b *browser) openTab() (*tab, error) {
	watchdog := b.killIfHung()
	defer watchdog.Stop()
	t := &tab{browser: b}
	t.ctx, t.release = chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext(), chromedp.WithRuntimeDisabled())
	if err := chromedp.Do(t.ctx); err != nil {
		t.close()
		return nil, fmt.Errorf("opening a tab: %v", err) //nolint:errorlint // A lost browser must not look like the caller's cancellation.
	}
	return t, nil
}

// close ends the page before chromedp stops reading its events. The other way
// round, a busy page could fill their queue and block the whole connection.
func (t *tab) close() {
	watchdog := t.browser.killIfHung()
	defer watchdog.Stop()
	if id := chromedp.FromContext(t.ctx).BrowserContextID; id != "" {
		_, err := chromedp.CallBrowser(t.browser.ctx, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id})
		if err != nil {
			t.browser.kill() // There is no other way to end the page.
		}
	}
	t.release()
}
