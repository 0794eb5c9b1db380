package chrome

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/crawler/crawler/internal/hook"
)

// message returns the text of a warning. Each says why pages may lack some content.
func message(kind hook.Warning) string {
	switch kind {
	case hook.PostRefused:
		return "a page's POST to its own site was refused, so content may be missing"
	case hook.PostUnsent:
		return "a page's POST to another site or from a form is never sent, so content may be missing"
	case hook.RequestFailed:
		return "a page was taken although one of its requests failed, so content may be missing"
	case hook.StillLoading:
		return "a page was taken while it still waited for its own site, so content may be missing"
	case hook.StillGrowing:
		return "a page was still growing when scrolling stopped, so its end is missing"
	case hook.TooManyRequests:
		return "a page made too many requests, so content may be missing"
	case hook.AutoMissed:
		return "a page needed its scripts, but others like it were not rendered, so their content may be missing"
	}
	return string(kind)
}

// warnings logs each warning once, since what is true of one page is often true
// of the whole site.
type warnings struct {
	logger *slog.Logger
	given  sync.Map // Its keys are of type hook.Warning.
}

func newWarnings(logger *slog.Logger) *warnings {
	return &warnings{logger: cmp.Or(logger, slog.New(slog.DiscardHandler))}
}

func (w *warnings) give(ctx context.Context, kind hook.Warning, pageURL string, attrs ...slog.Attr) {
	_, repeated := w.given.LoadOrStore(kind, true)
	if !repeated {
		hook.Warn(ctx, w.logger, kind, message(kind), append(attrs, slog.String("url", pageURL))...)
	}
}
