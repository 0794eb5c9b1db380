package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
)

// fetchRobots spends the turn on robots.txt, and asks for another.
func (v *visit) fetchRobots(ctx context.Context, host *polite.Host, url string) error {
	_, answer := v.fetch(ctx, host, v.newRequest(url, polite.MaxRobotsBytes))
	if err := ctx.Err(); err != nil {
		return err
	}
	if host.LearnRobots(v.task.URL, answer) {
		v.noteRetry(ctx, url, answer)
	}
	v.result.Retry = true
	return nil
}

// download requests the task's URL. stored is the stale copy, if there is one.
func (v *visit) download(ctx context.Context, host *polite.Host, stored *Response) error {
	req := v.newRequest(v.task.URL, v.maxBytes)
	if v.task.Kind == route.Sitemap {
		req.MaxBytes = sitemap.MaxBytes
	}
	addValidators(req, stored)
	resp, answer := v.fetch(ctx, host, req)
	if err := ctx.Err(); err != nil {
		return err
	}
	v.task.Attempts++
	v.counts.bytes.Add(int64(len(answer.Body)))

	switch retry, err := host.Answered(answer, v.task.Attempts); {
	case retry:
		v.noteRetry(ctx, v.task.URL, answer)
		v.result.Retry, v.result.Data = true, v.task.Encode()
		return nil
	case err != nil || answer.Err != nil:
		return v.fail(ctx, Error{Status: answer.Status, Err: cmp.Or(err, answer.Err)})
	}
	page := compare(resp, stored)
	if err := v.save(ctx, page.Response); err != nil {
		return err
	}
	return v.conclude(ctx, page)
}

func (v *visit) newRequest(url string, maxBytes int64) *Request {
	header := http.Header{"User-Agent": {v.userAgent}, "Accept": {"text/html,application/xhtml+xml,*/*;q=0.8"}}
	v.seeds.Authorize(header, v.header, url)
	return &Request{URL: url, Header: header, MaxBytes: maxBytes, PublicOnly: !v.seeds.Names(url)}
}

// fetch makes the turn's one request. The response is valid if the answer has no error.
func (v *visit) fetch(ctx context.Context, host *polite.Host, req *Request) (Response, polite.Answer) {
	host.Requesting()
	start := time.Now()
	resp, err := v.fetchInTime(ctx, req)
	answer := polite.Answer{Status: resp.Status, Header: resp.Header, Body: resp.Body, Took: time.Since(start), Err: err}
	if err != nil {
		answer.Transient = errors.Is(err, ErrTransient) || httpget.IsTimeout(err)
		answer.Unreachable = httpget.IsNetwork(err) || errors.Is(err, ErrTooLarge)
	}
	v.logger.LogAttrs(ctx, slog.LevelDebug, "request", slog.String("url", req.URL),
		slog.Int("status", resp.Status), slog.Duration("took", answer.Took), slog.Any("error", err))
	return resp, answer
}

func (v *visit) fetchInTime(ctx context.Context, req *Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	got, err := v.fetcher.Fetch(ctx, req)
	switch {
	case err != nil && ctx.Err() != nil:
		if !errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
		return Response{}, fmt.Errorf("timeout: no whole answer within %v: %w", v.timeout, err)
	case err != nil:
		return Response{}, err
	case got == nil:
		return Response{}, errors.New("the fetcher returned neither a response nor an error")
	}
	resp := withDefaults(got)
	if isPage(resp.Status) { // not every Fetcher keeps to MaxBytes
		if err := httpget.CheckSize(int64(len(resp.Body)), req.MaxBytes); err != nil {
			return Response{}, err
		}
	}
	if resp.FetchedAt.IsZero() {
		resp.FetchedAt = time.Now()
	}
	return resp, nil
}

func withDefaults(r *Response) Response {
	resp := *r
	resp.Status = cmp.Or(resp.Status, http.StatusOK)
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	return resp
}

func (v *visit) noteRetry(ctx context.Context, url string, answer polite.Answer) {
	v.counts.retries.Add(1)
	v.logger.LogAttrs(ctx, slog.LevelInfo, "retry", slog.String("url", url), slog.Int("status", answer.Status),
		slog.Any("error", answer.Err), slog.Duration("wait", max(v.result.After, v.result.HostDelay)))
}
