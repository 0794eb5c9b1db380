package cli

import (
	"encoding/json"
	"errors"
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
	jsonRecord struct {
		jsonHead
		Fields jsonFields `json:"fields"`
	}
	jsonMarkdown struct {
		jsonHead
		Title    string `json:"title"`
		Markdown string `json:"markdown"`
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

// jsonFields is an object whose members keep the order of the flags, which a map would lose.
type jsonFields struct{ names, values []string }

func (f jsonFields) MarshalJSON() ([]byte, error) {
	var members []string
	for i := range f.names {
		name, nameErr := encodeLine(f.names[i])
		value, valueErr := encodeLine(f.values[i])
		if err := errors.Join(nameErr, valueErr); err != nil {
			return nil, err
		}
		members = append(members, name+":"+value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// jsonLine returns the object for an event, or "" if it has none.
func jsonLine(e crawler.Event, outputs *resources) (string, error) {
	switch e := e.(type) {
	case *crawler.FileRead:
		p := e.Page
		path, size, err := outputs.savedAs(p)
		if err != nil {
			return "", err
		}
		return encodeLine(jsonFileRead{
			jsonHead:    jsonHead{"fileread", p.URL},
			Parent:      p.Parent,
			Depth:       p.Depth,
			Status:      p.Status,
			ContentType: text.ContentType(p.Header),
			Bytes:       size,
			FetchedAt:   p.FetchedAt.UTC(),
			FromStore:   p.FromStore,
			Change:      p.Change.String(),
			Path:        path,
		})
	case *crawler.Found:
		return encodeLine(jsonFound{jsonHead{"found", e.URL}, e.Match, e.Pattern, e.Groups, e.Selector})
	case *crawler.Redirected:
		return encodeLine(jsonRedirected{jsonHead{"redirected", e.URL}, e.To, e.Status})
	case *crawler.Skipped:
		return encodeLine(jsonSkipped{jsonHead{"skipped", e.URL}, e.Parent, e.Reason.Error()})
	case *crawler.Error:
		return encodeLine(jsonError{jsonHead{"error", e.URL}, e.Parent, e.RedirectedFrom, e.Status, e.Attempts, e.Err.Error()})
	case *crawler.Removed:
		return encodeLine(jsonHead{"removed", e.URL})
	case *crawler.Empty:
		stats := jsonStats(e.Stats)
		stats.Bytes += outputs.browserBytes()
		return encodeLine(jsonEmpty{jsonHead{"empty", ""}, stats})
	}
	return "", nil
}

// encodeLine returns value as JSON with no line break. It also escapes DEL and the C1
// controls, which JSON lets stand, and which a terminal would obey.
func encodeLine[T any](value T) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	escape := func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }
	return text.EscapeControls(strings.TrimSpace(line.String()), escape), nil
}

// jsonReport returns a line for each URL that is broken, and then for each that is unchecked.
func jsonReport(report linkcheck.Report) (string, error) {
	var lines strings.Builder
	for i, p := range slices.Concat(report.Broken, report.Unchecked) {
		event := jsonProblem{jsonHead{"broken", p.URL}, p.Err.Error(), []jsonReferrer{}}
		if i >= len(report.Broken) {
			event.Event = "unchecked"
		}
		for _, r := range p.Referrers {
			event.Referrers = append(event.Referrers, jsonReferrer{r.URL, r.Line})
		}
		line, err := encodeLine(event)
		if err != nil {
			return "", err
		}
		lines.WriteString(line + "\n")
	}
	return lines.String(), nil
}
