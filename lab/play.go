package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/lab/internal/trial"
)

// maxScheduleBytes limits a request. A schedule of the largest site takes a few thousand.
const maxScheduleBytes = 16 << 10

// Play grades a file as [Grade] does, and then serves its picture on a free port of
// 127.0.0.1. There the student can choose which goroutine goes next. Play calls ready
// with the page's URL, and serves until ctx is done, when it returns nil.
func Play(ctx context.Context, name string, options Options, ready func(url string) error) (err error) {
	s, err := open(ctx, name, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.work.remove()) }()
	report, err := s.grade(ctx)
	if err != nil {
		return err
	}
	if err := s.buildScheduled(ctx); err != nil { // The replay of a race has not built it.
		return err
	}
	var page bytes.Buffer
	if err := report.writePicture(&page, s.newGame(report)); err != nil {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p := &playServer{submission: s, page: page.Bytes(), host: listener.Addr().String()}
	if err := ready("http://" + p.host + "/"); err != nil {
		return errors.Join(err, listener.Close())
	}
	return p.serve(ctx, listener)
}

// A game is what the page needs to begin a run that the student steers.
type game struct {
	Crawls []gameCrawl
	Sites  []trial.Site
	First  trial.Schedule // Its crawl, site and slow page are those with which to begin.
}

type gameCrawl struct {
	Call     string
	HasDepth bool
}

// newGame begins where the student can find the first fault, if there is one.
func (s *submission) newGame(report *Report) *game {
	g := &game{Sites: trial.Sites(true)}
	for _, crawl := range s.file.Crawls {
		g.Crawls = append(g.Crawls, gameCrawl{Call: crawl.Call, HasDepth: crawl.HasDepth})
	}
	first := g.Sites[0].Name
	if len(report.findings) > 0 {
		first = report.findings[0].Schedule
	} else if report.plain != nil {
		first = report.plain.Schedule
	}
	g.First, _ = trial.ParseSchedule(first)
	return g
}

// A playServer keeps no game of its own. Each request names a whole schedule, which is
// run from the start, so the page can undo a move by asking for an earlier one.
type playServer struct {
	submission *submission
	page       []byte
	host       string

	running sync.Mutex // Held while a child runs, so that many requests cannot start many.
}

func (p *playServer) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", p.servePage)
	mux.HandleFunc("POST /step", p.serveStep)
	group, ctx := errgroup.WithContext(ctx)
	server := &http.Server{
		Handler:     p.guard(mux),
		ReadTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		err := server.Close()
		// A child that was running has been told to stop. It must be gone before its folder is.
		p.running.Lock()
		defer p.running.Unlock()
		return err
	})
	return group.Wait()
}

// guard keeps out the other pages in the student's browser. One whose own name has been
// pointed at 127.0.0.1 sends another Host, and any other sends another Origin.
func (p *playServer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fromOwnPage := r.Header.Get("Origin") == "http://"+p.host
		if r.Host != p.host || (r.Method == http.MethodPost && !fromOwnPage) {
			http.Error(w, "This server answers only its own page, http://"+p.host+"/", http.StatusForbidden)
			return
		}
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (p *playServer) servePage(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "picture.html", time.Time{}, bytes.NewReader(p.page))
}

// serveStep takes a schedule, and answers with the scene to which it leads.
func (p *playServer) serveStep(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxScheduleBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	schedule, err := p.submission.parseSchedule(string(body))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if schedule.Stop == 0 || schedule.Seed > 0 || schedule.Free {
		http.Error(w, "a schedule to play needs a stop, and leaves nothing to chance", http.StatusBadRequest)
		return
	}
	position, err := p.step(r.Context(), schedule)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	p.submission.copies.explain(&position.Finding)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(newScene(position)) // It fails only if the page has gone.
}

func (p *playServer) step(ctx context.Context, schedule trial.Schedule) (trial.Position, error) {
	p.running.Lock()
	defer p.running.Unlock()
	if err := ctx.Err(); err != nil {
		return trial.Position{}, err
	}
	messages, err := p.submission.runJob(ctx, trial.Job{Mode: trial.Play, Schedule: schedule})
	if err != nil {
		return trial.Position{}, err
	}
	for _, m := range messages {
		switch {
		case m.Position != nil:
			return *m.Position, nil
		case m.Finding != nil: // The child crashed or hung.
			return trial.Position{Finding: *m.Finding}, nil
		}
	}
	return trial.Position{}, errors.New("the program gave no answer")
}
