package sched

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	oldrand "math/rand"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// The functions in this file stand in for those of the standard library that
// wait, start a goroutine, end the program, or differ from one run to the next.

// Sleep stands in for time.Sleep.
func Sleep(d time.Duration) {
	g := turn()
	if d <= 0 {
		return
	}
	g.alarm = time.Now().Add(d)
	g.block(wait{what: "for a sleep of " + d.String()}, func() { time.Sleep(min(d, 10*forever)) })
	g.alarm = time.Time{}
	g.did("wakes up")
}

// Gosched stands in for runtime.Gosched.
func Gosched() { turn().did("lets others run") }

// NumGoroutine stands in for runtime.NumGoroutine, and counts only this run's.
func NumGoroutine() (n int) {
	for _, g := range turn().run.goroutines {
		if g.alive() {
			n++
		}
	}
	return n
}

// NumCPU stands in for runtime.NumCPU, so that a verdict is the same on every machine.
func NumCPU() int { return 4 }

// GOMAXPROCS stands in for runtime.GOMAXPROCS.
func GOMAXPROCS(int) int { return NumCPU() }

// AfterFunc stands in for time.AfterFunc.
func AfterFunc(d time.Duration, f func()) *time.Timer { return time.AfterFunc(d, callback(f)) }

// AfterContext stands in for context.AfterFunc.
func AfterContext(ctx context.Context, f func()) func() bool {
	return context.AfterFunc(ctx, callback(f))
}

// callback wraps a function that the library calls on a goroutine of its own. A
// timer that is reset calls it again, so each call makes the record for the next.
func callback(f func()) func() {
	next := make(chan *goroutine, 1)
	next <- here().child()
	return func() {
		g := <-next
		g.main(func() {
			next <- g.child()
			f()
		})
	}
}

// Fatal stands in for log.Fatal and log.Fatalln.
func Fatal(args ...any) {
	turn().die(fmt.Sprintf("ends the whole program with log.Fatal: %.300s", strings.TrimSpace(fmt.Sprint(args...))))
}

// Fatalf stands in for log.Fatalf.
func Fatalf(format string, args ...any) { Fatal(fmt.Sprintf(format, args...)) }

// Rand stands in for the functions of math/rand/v2.
func Rand() *rand.Rand { return active.random }

// N stands in for rand.N.
func N[T trial.Integer](n T) T {
	return T(Rand().Int64N(int64(n)))
}

// OldRand stands in for the functions of math/rand.
func OldRand() *oldrand.Rand { return oldrand.New(oldSource{}) }

type oldSource struct{}

func (oldSource) Int63() int64 { return Rand().Int64() }
func (oldSource) Seed(int64)   {}

// All stands in for a range over a map. Go's order is random, and a replay needs
// the same order each time.
func All[M ~map[K]V, K comparable, V any](m M) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.SortedFunc(maps.Keys(m), byText) {
			if value, ok := m[key]; ok && !yield(key, value) {
				return
			}
		}
	}
}

// Keys stands in for maps.Keys.
func Keys[M ~map[K]V, K comparable, V any](m M) iter.Seq[K] {
	return func(yield func(K) bool) { All(m)(func(key K, _ V) bool { return yield(key) }) }
}

// Values stands in for maps.Values.
func Values[M ~map[K]V, K comparable, V any](m M) iter.Seq[V] {
	return func(yield func(V) bool) { All(m)(func(_ K, value V) bool { return yield(value) }) }
}

// InOrder wraps the Range method of a sync.Map, and gives it a fixed order.
func InOrder(each func(func(key, value any) bool)) func(func(key, value any) bool) {
	return func(yield func(key, value any) bool) { All(maps.Collect(each))(yield) }
}

func byText[K any](a, b K) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }

// Zero gives a global variable its zero value.
func Zero[T any](variable *T) {
	var zero T
	*variable = zero
}
