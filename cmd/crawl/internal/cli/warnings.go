package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/crawler/crawler/internal/hook"
)

// A warning is something that the user must hear at once, even under --quiet.
type warning struct {
	kind          hook.Warning // It is "" for the command's own warnings.
	host, message string
	wait          time.Duration // It is how long the crawl may have to wait for host.
	cause         error
}

func (w warning) text(cause string) string {
	text := w.message
	if w.host != "" {
		text = w.host + ": " + text
	}
	if cause != "" {
		text += ": " + cause
	}
	if w.wait > 0 {
		text += fmt.Sprintf("; waiting up to %v", w.wait)
	}
	if remedy := remedyFor(w.kind); remedy != "" {
		text += "; " + remedy
	}
	return "crawl: " + text
}

// remedyFor returns what a user of the command can do about a kind of warning, or "".
func remedyFor(kind hook.Warning) string {
	switch kind {
	case hook.HostFlapping:
		return "--rate N keeps to N requests a second"
	case hook.HeaderUnsent:
		return "start from there, or give it as another seed"
	case hook.PostRefused:
		return "--render-post lets it through"
	case hook.StillLoading:
		return "--render-wait CSS waits for what you need"
	case hook.AutoMissed:
		return "--render, without =auto, renders every page"
	}
	return ""
}

// A logHandler turns the library's Warn records into warnings. The embedded
// Handler gets the records of lower levels.
type logHandler struct {
	slog.Handler
	inbox *inbox
}

func newLogger(in *inbox, stderr *stream, verbose bool) *slog.Logger {
	rest := slog.DiscardHandler
	if verbose {
		rest = slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelDebug})
	}
	return slog.New(logHandler{rest, in})
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || h.Handler.Enabled(ctx, level)
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	if record.Level < slog.LevelWarn {
		return h.Handler.Handle(ctx, record)
	}
	w := warning{message: record.Message}
	for attr := range record.Attrs {
		switch value := attr.Value.Any().(type) {
		case time.Duration:
			w.wait = value
		case error:
			w.cause = value
		default:
			switch attr.Key {
			case hook.KindKey:
				w.kind = hook.Warning(attr.Value.String())
			case hook.RemedyKey: // It names options, and the command has flags.
			case "host":
				w.host = attr.Value.String()
			default:
				w.message += " (" + attr.String() + ")"
			}
		}
	}
	if w.kind != hook.Finished { // The summary says that.
		h.inbox.warn(w)
	}
	return nil
}
