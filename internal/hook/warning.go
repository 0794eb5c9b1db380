package hook

import (
	"context"
	"log/slog"
)

// A Warning is the kind of a record that the library logs at the Warn level. It is the
// value of the record's attribute [KindKey]. The command goes by the kind when it adds
// advice about flags, so the wording of a message is free to change.
type Warning string

// KindKey is the key of the attribute that holds a Warning.
const KindKey = "kind"

// The kinds. Where a record has a "wait", it is how long the host may be waited for.
const (
	HostDown     Warning = "host-down"     // A probe has failed.
	HostBack     Warning = "host-back"     // A host that was down answers again.
	HostFlapping Warning = "host-flapping" // A host has been down several times.
	NewURLsFail  Warning = "new-urls-fail" // A host answers probes, and no new URL.
	RetryAfter   Warning = "retry-after"   // A host has asked for a long pause.
	CrawlDelay   Warning = "crawl-delay"   // The wait follows every request.
	SeedSkipped  Warning = "seed-skipped"
	NoSitemap    Warning = "no-sitemap"
	BadSitemap   Warning = "bad-sitemap"
	HeaderUnsent Warning = "header-unsent" // The user's headers do not go where the crawl does.
	Finished     Warning = "finished"      // The frontier had no work left for the run.
)

// The kinds of package chrome, whose Options.Logger documents their values. Each record has a "url".
const (
	PostRefused     Warning = "post-refused"   // A page's POST to its own site needed AllowPost.
	PostUnsent      Warning = "post-unsent"    // A page made a POST that no option allows.
	RequestFailed   Warning = "request-failed" // A page's request failed, and the page is not retried.
	StillLoading    Warning = "still-loading"  // A page was taken while it waited for its own site.
	StillGrowing    Warning = "still-growing"  // A page grew for as long as it was scrolled.
	TooManyRequests Warning = "too-many-requests"
	AutoMissed      Warning = "auto-missed" // Pages that were not rendered may have needed it.
)

// Warn logs a warning of this kind.
func Warn(ctx context.Context, logger *slog.Logger, kind Warning, message string, attrs ...slog.Attr) {
	attrs = append(attrs, slog.String(KindKey, string(kind)))
	logger.LogAttrs(ctx, slog.LevelWarn, message, attrs...)
}

// RemedyKey is the key of the attribute that says what to do about a warning, in terms of
// the library's options. The command leaves it out, and names its own flags.
const RemedyKey = "remedy"

// Remedy returns that attribute.
func Remedy(text string) slog.Attr { return slog.String(RemedyKey, text) }
