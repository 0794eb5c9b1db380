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
	e := &explorer{program: program, lines: map[uintptr]int{}}
	must(json.Unmarshal([]byte(os.Getenv(trial.JobVariable)), &e.job))
	e.site, _ = trial.Find(e.job.Schedule.Site, program.HasDepth())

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
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "Lab", F: func(t *testing.T) {
		e.t = t
		if e.job.Replay {
			e.replay()
		} else {
			e.explore()
		}
		e.send(trial.Message{Done: true})
	}}}, nil, nil)
	return true
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// watch ends the process when a goroutine never gives up its turn: it computes for
// a second, or it waits far longer for something that the scheduler cannot see.
func (e *explorer) watch() {
	const nap, maxNaps, maxHeap = 50 * time.Millisecond, 80, 1 << 30
	var memory runtime.MemStats
	pulse, since := int64(-1), cpuTime()
	for naps := 0; naps < maxNaps && cpuTime()-since < time.Second && memory.HeapAlloc < maxHeap; naps++ {
		time.Sleep(nap)
		runtime.ReadMemStats(&memory)
		if now := e.pulse.Load(); now != pulse {
			pulse, since, naps = now, cpuTime(), 0
		}
	}
	finding := trial.Finding{Kind: trial.Timeout, Text: "Crawl never returns: a goroutine runs on and on, or waits for something outside the crawl."}
	stacks := make([]byte, 64<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	busy := regexp.MustCompile(`(?m)^goroutine \d+ \[(?:runn|sys|IO|sync\.|GC).*\n(?:.+\n)*?.*` + regexp.QuoteMeta(trial.Source) + `:(\d+)`)
	if match := busy.FindSubmatch(stacks); match != nil {
		line, _ := strconv.Atoi(string(match[1])) // The pattern allows only digits.
		finding.Text += fmt.Sprintf(" It was stopped at line %d.", line)
		finding.Lines = []int{line}
	}
	e.send(trial.Message{Finding: &finding, Hung: true})
	os.Exit(1)
}
