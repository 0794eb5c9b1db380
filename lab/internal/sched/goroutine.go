// Package sched runs a student's crawler one step at a time, in an order that it
// chooses. It is compiled into a child program with the student's file, whose
// concurrent operations have been rewritten as calls to this package.
//
// Each run has a testing/synctest bubble, which gives it a fake clock and tells
// the scheduler when every goroutine has stopped. Only one of the student's
// goroutines runs at a time, so the state of a run needs no lock.
package sched

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// active is the run in progress. It has to be global, because a stand-in such as
// a zero Mutex has no other way to find its scheduler.
var active *run

type phase int

const (
	unborn  phase = iota // The goroutine has not reached its first pause.
	paused               // It waits for the scheduler.
	running              // It has the turn.
	blocked              // It waits in a real channel operation or a sleep.
	ended
)

// A wait is the reason why a goroutine cannot go on.
type wait struct {
	kind  waitKind
	over  func() bool   // Nil if the goroutine can go on at once.
	what  string        // For example, "for a lock".
	holds func() []hold // Nil unless it waits for a lock.
}

// A waitKind tells apart the waits that point to a cause.
type waitKind int

const (
	forOther waitKind = iota
	toSend
	toReceive
	forGroup
)

// holder returns one who holds the lock that is waited for.
func (w wait) holder() (hold, bool) {
	if w.holds == nil || len(w.holds()) == 0 {
		return hold{}, false
	}
	return w.holds()[0], true
}

// A hold records who took a lock, and where.
type hold struct {
	g    *goroutine
	line int
}

type goroutine struct {
	run        *run
	id         int
	line       int
	background bool // Whether init, a global variable or another crawl started it.
	mayStay    bool // Whether the end of the program is a fair way for it to end.
	phase      phase
	wait       wait
	resume     chan struct{}

	fetching string       // The path that it is fetching, if any.
	alarm    time.Time    // The end of its time.Sleep, if any.
	cases    []selectCase // The cases so far of the selects that it is evaluating.
	selects  int
	loops    int
	lastTurn int
	repeats  map[int]int // Its pauses at each line since the crawl last got further.
	spinning bool

	// These only explain a run, and do not steer it.
	task       task
	returnLine int
	unreported failure
	told       bool // Whether the steps already say that it waits.
}

func (g *goroutine) String() string {
	if g.id == 1 {
		return "goroutine 1 (the call of " + g.run.subject.Entry + ")"
	}
	return fmt.Sprint("goroutine ", g.id)
}

// here returns the goroutine that has the turn, with its line brought up to date.
func here() *goroutine {
	g := active.current
	g.locate()
	return g
}

// locate finds the innermost line of the student's file on the caller's stack.
func (g *goroutine) locate() {
	var stack [16]uintptr
	for _, pc := range stack[:runtime.Callers(3, stack[:])] {
		line, known := g.run.lines[pc]
		if !known {
			if frame, _ := runtime.CallersFrames([]uintptr{pc}).Next(); strings.HasSuffix(frame.File, trial.Source) {
				line = frame.Line
			}
			g.run.lines[pc] = line
		}
		if line > 0 {
			g.line = line
			return
		}
	}
}

// turn lets the scheduler run other goroutines before the caller's next operation.
func turn() *goroutine {
	g := here()
	g.pause(wait{})
	return g
}

// pause stops until the wait is over and the scheduler picks g. It writes only to
// g, because a goroutine that a channel has woken calls it out of turn.
func (g *goroutine) pause(w wait) {
	g.wait = w
	g.phase = paused
	select {
	case g.run.wake <- struct{}{}:
	default:
	}
	<-g.resume
}

// block runs an operation that really waits, and then waits for a turn.
func (g *goroutine) block(w wait, operation func()) {
	g.wait = w
	g.phase = blocked
	defer g.pause(wait{}) // A send that ends in a panic must wait for its turn too.
	operation()
}

func (g *goroutine) canRun() bool {
	return g.phase == paused && (g.wait.over == nil || g.wait.over())
}

func (g *goroutine) alive() bool { return g.phase != unborn && g.phase != ended }

// main is the whole life of a goroutine.
func (g *goroutine) main(body func()) {
	g.pause(wait{})
	defer func() {
		if value := recover(); value != nil {
			g.locate()
			g.die(fmt.Sprintf("panics: %.300s", fmt.Sprint(value)))
		}
		g.phase = ended
		if g.id != 1 {
			g.didAt(g.lastLine(), "ends")
		}
	}()
	body()
}

// die ends the run, as a panic or os.Exit would end the program.
func (g *goroutine) die(what string) {
	g.did(what)
	g.run.report(trial.Panic, []int{g.line}, "At line %d, %v %s", g.line, g, what)
	g.run.over = true
	select {}
}

// vanish ends g without running its deferred calls.
func (g *goroutine) vanish() {
	g.phase = ended
	select {}
}

// child makes the record of a goroutine that g is about to start.
func (g *goroutine) child() *goroutine {
	child := g.run.newGoroutine(g.line)
	child.background = g.background
	child.mayStay = g.isInMain()
	return child
}

// isInMain reports whether g is at a line of a whole program's main. A goroutine that
// is started there, such as one that prints results, often lasts as long as the program.
func (g *goroutine) isInMain() bool {
	s := g.run.subject
	return s.Whole && g.id == 1 && s.FirstLine <= g.line && g.line <= s.LastLine
}

// Go wraps the function of a go statement, so that it waits for its first turn.
func Go[F any](f F) F {
	g := here()
	child := g.child()
	g.did("starts", child.String())
	return wrap(f, func(call func() []reflect.Value, args []reflect.Value) {
		for _, arg := range args {
			child.takeOn(arg.Interface())
		}
		child.main(func() { call() })
	})
}

// Op wraps an operation of sync/atomic, so that it takes a turn after its arguments
// have been worked out.
func Op[F any](name string, f F) F {
	return wrap(f, func(call func() []reflect.Value, _ []reflect.Value) {
		turn().did("calls", name)
		call()
	})
}

// MapOp is like Op, for a method of sync.Map.
func MapOp[F any](method string, f F) F {
	return wrap(f, func(call func() []reflect.Value, args []reflect.Value) {
		g := turn()
		g.did("calls", method, "on a sync.Map")
		results := call()
		if g.run.trace != nil {
			g.watchSyncMap(method, args, results)
		}
	})
}

// wrap returns a function of f's type that calls f through around.
func wrap[F any](f F, around func(call func() []reflect.Value, args []reflect.Value)) F {
	value := reflect.ValueOf(f)
	kind := value.Type()
	return reflect.MakeFunc(kind, func(args []reflect.Value) (results []reflect.Value) {
		for out := range kind.Outs() { // These are the results if f panics.
			results = append(results, reflect.Zero(out))
		}
		call := func() []reflect.Value {
			if kind.IsVariadic() {
				results = value.CallSlice(args)
			} else {
				results = value.Call(args)
			}
			return results
		}
		around(call, args)
		return results
	}).Interface().(F)
}

// Loop is called in each round of a loop that may never end. Now and then it
// gives up the turn, as Go would take it away.
func Loop() {
	g := active.current
	g.loops++
	if g.loops%200 == 0 {
		turn().did("goes round a loop")
	}
}
