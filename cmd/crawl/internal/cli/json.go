package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/text"
)

// Programs depend on these objects: a field may be added, but never changed.
type (
	jsonHead struct {
		Event string `json:"event"`
		URL   string `json:"url"`
	}
	jsonFileRead struct {
		jsonHead
		Parent      string    `json:"parent"`
		Depth       int       `json:"depth"`
		Status      int       `json:"status"`
		ContentType string    `json:"content_type"`
		Bytes       int64     `json:"bytes"`
		FetchedAt   time.Time `json:"fetched_at"`
		FromStore   bool      `json:"from_store"`
		Change      string    `json:"change"`
		Path        string    `json:"path,omitempty"`
	}
	jsonFound struct {
		jsonHead
		Match    string   `json:"match"`
		Pattern  string   `json:"pattern,omitempty"`
		Groups   []string `json:"groups,omitempty"`
		Selector string   `json:"selector,omitempty"`
	}
	jsonRedirected struct {
		jsonHead
		To     string `json:"to"`
		Status int    `json:"status"`
	}
	jsonSkipped struct {
		jsonHead
		Parent string `json:"parent"`
		Reason string `json:"reason"`
	}
	jsonError struct {
		jsonHead
		Parent         string `json:"parent"`
		RedirectedFrom string `json:"redirected_from,omitempty"`
		Status         int    `json:"status"`
		Attempts       int    `json:"attempts"`
		Err            string `json:"err"`
	}
	jsonProblem struct {
		jsonHead
		Reason    string         `json:"reason"`
		Referrers []jsonReferrer `json:"referrers"`
	}
	jsonReferrer struct {
		URL  string `json:"url"`
		Line int    `json:"line"`
	}
	jsonEmpty struct {
		jsonHead
		Stats jsonStats `json:"stats"`
	}
	jsonStats struct {
		Read       int   `json:"read"`
		FromStore  int   `json:"from_store"`
		Redirected int   `json:"redirected"`
		Skipped    int   `json:"skipped"`
		Failed     int   `json:"failed"`
		Retries    int   `json:"retries"`
		Bytes      int64 `json:"bytes"`
		Queued     int   `json:"queued"`
		Unfollowed int   `json:"unfollowed"`
		Parked     int   `json:"parked,omitempty"`
		Removed    int   `json:"removed,omitempty"`
	}
)

func jsonLine(e crawler.Event, outputs *resources) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	var err error
	switch e := e.(type) {
	case *crawler.FileRead:
		p := e.Page
		path, size, findErr := outputs.savedAs(p)
		if findErr != nil {
			return "", findErr
		}
		err = encoder.Encode(jsonFileRead{
			jsonHead{"fileread", p.URL}, p.Parent, p.Depth, p.Status, text.ContentType(p.Header),
			size, p.FetchedAt.UTC(), p.FromStore, p.Change.String(), path,
		})
	case *crawler.Found:
		err = encoder.Encode(jsonFound{jsonHead{"found", e.URL}, e.Match, e.Pattern, e.Groups, e.Selector})
	case *crawler.Redirected:
		err = encoder.Encode(jsonRedirected{jsonHead{"redirected", e.URL}, e.To, e.Status})
	case *crawler.Skipped:
		err = encoder.Encode(jsonSkipped{jsonHead{"skipped", e.URL}, e.Parent, e.Reason.Error()})
	case *crawler.Error:
		err = encoder.Encode(jsonError{jsonHead{"error", e.URL}, e.Parent, e.RedirectedFrom, e.Status, e.Attempts, e.Err.Error()})
	case *crawler.Removed:
		err = encoder.Encode(jsonHead{"removed", e.URL})
	case *crawler.Empty:
		err = encoder.Encode(jsonEmpty{jsonHead{"empty", ""}, jsonStats(e.Stats)})
	}
	return safeJSON(b.String()), err
}

// safeJSON escapes DEL and the C1 controls. JSON lets them stand, and a terminal would obey them.
func safeJSON(object string) string {
	return text.EscapeControls(strings.TrimSpace(object), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// jsonReport returns a line for each URL that is broken, and then for each that is unchecked.
func jsonReport(report linkcheck.Report) (string, error) {
	var lines, object strings.Builder
	encoder := json.NewEncoder(&object)
	encoder.SetEscapeHTML(false)
	for i, p := range slices.Concat(report.Broken, report.Unchecked) {
		event := jsonProblem{jsonHead{"broken", p.URL}, p.Err.Error(), []jsonReferrer{}}
		if i >= len(report.Broken) {
			event.Event = "unchecked"
		}
		for _, r := range p.Referrers {
			event.Referrers = append(event.Referrers, jsonReferrer{r.URL, r.Line})
		}
		object.Reset()
		if err := encoder.Encode(event); err != nil {
			return "", err
		}
		lines.WriteString(safeJSON(object.String()) + "\n")
	}
	return lines.String(), nil
}
