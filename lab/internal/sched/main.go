package sched

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// Main does the job that the environment gives, and ends the process. It has a
// result only so that it can be called before the student's globals get values.
func Main(program trial.Program) bool {
	e := &explorer{setting: setting{program: program, lines: map[uintptr]int{}}}
	must(json.Unmarshal([]byte(os.Getenv(trial.JobVariable)), &e.job))
	e.subject = e.job.Subject
	e.site, _ = trial.Find(e.job.Schedule.Site)
	e.routes = e.site.Routes()

	output, err := os.Create(e.job.Output)
	must(err)
	var mu sync.Mutex
	encoder := json.NewEncoder(output)
	e.send = func(m trial.Message) {
		mu.Lock()
		defer mu.Unlock()
		must(encoder.Encode(m))
	}

	// What the student prints is dropped. The runtime still reports a crash.
	os.Stderr = os.Stdout
	log.SetOutput(io.Discard)
	debug.SetMaxStack(32 << 20)
	runtime.GOMAXPROCS(1)
	go e.watch()

	// A bubble needs a testing.T, and testing.Main is how a program gets one.
	matchAll := func(_, _ string) (bool, error) { return true, nil }
	testing.Main(matchAll, []testing.InternalTest{{Name: "Lab", F: e.doJob}}, nil, nil)
	return true
}

func (e *explorer) doJob(t *testing.T) {
	e.t = t
	switch e.job.Mode {
	case trial.Search:
		e.search()
	case trial.Replay:
		e.replay()
	case trial.Play:
		e.play()
	}
	e.send(trial.Message{Done: true})
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// watch ends the process when a goroutine never gives up its turn.
func (e *explorer) watch() {
	if e.job.Mode == trial.Play { // A student is waiting for the answer.
		e.awaitHang(200*time.Millisecond, 5)
	} else {
		e.awaitHang(time.Second, 80)
	}
	finding := trial.Finding{
		Kind: trial.Timeout,
		Text: e.subject.Entry + " never returns: a goroutine runs on and on, or waits for something outside the crawl.",
	}
	if line := busyLine(); line > 0 {
		finding.Text += fmt.Sprintf(" It was stopped at line %d.", line)
		finding.Lines = []int{line}
	}
	e.send(trial.Message{Finding: &finding, Hung: true})
	os.Exit(1)
}

// awaitHang returns when one step has computed for maxCPU, has filled the memory, or
// has waited maxNaps for something that the scheduler cannot see.
func (e *explorer) awaitHang(maxCPU time.Duration, maxNaps int) {
	const (
		nap     = 50 * time.Millisecond
		maxHeap = 1 << 30
	)
	var memory runtime.MemStats
	lastPulse := int64(-1)
	stepStart := cpuTime()
	naps := 0
	for naps < maxNaps && cpuTime()-stepStart < maxCPU && memory.HeapAlloc < maxHeap {
		time.Sleep(nap)
		naps++
		runtime.ReadMemStats(&memory)
		if pulse := e.pulse.Load(); pulse != lastPulse {
			lastPulse = pulse
			stepStart = cpuTime()
			naps = 0
		}
	}
}

// busyLine returns the student's line at which a goroutine runs, or waits where the
// scheduler cannot see it. It returns zero if there is none.
func busyLine() int {
	stacks := make([]byte, 64<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	busy := regexp.MustCompile(`(?m)^goroutine \d+ \[(?:runn|sys|IO|sync\.|GC).*\n(?:.+\n)*?.*` + regexp.QuoteMeta(trial.Source) + `:(\d+)`)
	match := busy.FindSubmatch(stacks)
	if match == nil {
		return 0
	}
	line, _ := strconv.Atoi(string(match[1])) // The pattern allows only digits.
	return line
}
