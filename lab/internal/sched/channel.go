package sched

import (
	"iter"
	"reflect"
	"slices"
	"strconv"
)

// The student's channels are real, so those of packages time and context work
// too. Each operation is made here, in its turn. The student's own receive or
// select then reads the outcome from a proxy: a new channel that is ready only if
// its case was chosen.

// A Select describes the statement that a case belongs to.
type Select struct {
	Line    int
	Cases   int // The default does not count.
	Default bool
	Last    bool // Go evaluates cases in order, so the last one makes the choice.
}

type selectCase struct {
	reflect.SelectCase
	deliver func(value reflect.Value, ok bool)
}

// RecvCase returns the proxy for a case that receives.
func RecvCase[T any](s Select, ch <-chan T) <-chan T {
	proxy := make(chan T, 1)
	s.add(selectCase{
		reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)},
		func(value reflect.Value, ok bool) {
			if ok {
				reflect.ValueOf(proxy).Send(value)
			}
			close(proxy)
		},
	})
	return proxy
}

// SendCase returns a function that takes the value to send, and returns the proxy.
// With two calls, the value may be of any type that can be assigned to T.
func SendCase[T any](s Select, ch chan<- T) func(T) <-chan struct{} {
	return func(value T) <-chan struct{} {
		proxy := make(chan struct{})
		s.add(selectCase{
			reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(ch), Send: reflect.ValueOf(&value).Elem()},
			func(reflect.Value, bool) { close(proxy) },
		})
		return proxy
	}
}

func (s Select) add(c selectCase) {
	g := active.current
	g.cases = append(g.cases, c)
	if s.Last {
		rest := len(g.cases) - s.Cases
		cases := slices.Clone(g.cases[rest:])
		g.cases = g.cases[:rest]
		g.line = s.Line
		g.communicate(cases, s.Default)
	}
}

func (g *goroutine) communicate(cases []selectCase, hasDefault bool) {
	g.pause(wait{})
	// Go picks a ready case at random. Here the schedule says which is tried first,
	// and the start moves on each time so that no case is passed over for ever.
	start := 0
	if len(cases) > 1 {
		start = g.selects
		g.selects++
		if !g.run.inPrelude() {
			start += g.run.chooser.among(len(cases))
		}
	}
	all := make([]reflect.SelectCase, len(cases))
	for i := range cases {
		all[i] = cases[i].SelectCase
		c := cases[(start+i)%len(cases)]
		if chosen, value, ok := reflect.Select([]reflect.SelectCase{c.SelectCase, {Dir: reflect.SelectDefault}}); chosen == 0 {
			g.finish(c, value, ok)
			return
		}
	}
	if hasDefault {
		g.did("finds no case ready, and takes the default")
		return
	}
	var (
		chosen int
		value  reflect.Value
		ok     bool
	)
	g.block(waitsFor(all), func() { chosen, value, ok = reflect.Select(all) })
	g.finish(cases[chosen], value, ok)
}

func waitsFor(cases []reflect.SelectCase) wait {
	first := cases[0]
	switch {
	case len(cases) > 1:
		return wait{what: "for any case of a select"}
	case first.Chan.IsNil():
		return wait{what: "on a nil channel"}
	case first.Dir == reflect.SelectRecv:
		return wait{kind: toReceive, what: "to receive from a channel"}
	case first.Chan.Cap() > 0:
		return wait{kind: toSend, what: "to send on a full channel"}
	}
	return wait{kind: toSend, what: "to send on a channel"}
}

func (g *goroutine) finish(c selectCase, value reflect.Value, ok bool) {
	switch {
	case c.Dir == reflect.SelectSend:
		g.unreported = failure{}
		g.did("sends on a channel")
	case ok:
		g.takeOn(value.Interface())
		g.did("receives from a channel")
	default:
		g.did("finds the channel closed")
	}
	c.deliver(value, ok)
}

// ReflectSelect stands in for reflect.Select.
func ReflectSelect(all []reflect.SelectCase) (chosen int, value reflect.Value, ok bool) {
	chosen = slices.IndexFunc(all, func(c reflect.SelectCase) bool { return c.Dir == reflect.SelectDefault })
	hasDefault := chosen >= 0
	var cases []selectCase
	for i, c := range all {
		if c.Dir != reflect.SelectDefault && c.Chan.IsValid() { // Package reflect ignores a case with no channel.
			deliver := func(v reflect.Value, received bool) {
				chosen = i
				value = v
				ok = received
			}
			cases = append(cases, selectCase{c, deliver})
		}
	}
	if len(cases) == 0 && !hasDefault {
		Forever()
	}
	here().communicate(cases, hasDefault)
	return chosen, value, ok
}

// Recv receives from ch, and returns a proxy that holds the outcome.
func Recv[T any](line int, ch <-chan T) <-chan T {
	return RecvCase(Select{Line: line, Cases: 1, Last: true}, ch)
}

// Send returns a function that sends on ch.
func Send[T any](line int, ch chan<- T) func(T) <-chan struct{} {
	return SendCase(Select{Line: line, Cases: 1, Last: true}, ch)
}

// Range stands in for a range over a channel.
func Range[T any](line int, ch <-chan T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			value, ok := <-Recv(line, ch)
			if !ok || !yield(value) {
				return
			}
		}
	}
}

// Close stands in for close.
func Close[T any](ch chan<- T) {
	g := turn()
	close(ch)
	g.unreported = failure{}
	g.did("closes a channel")
}

// Len stands in for len of a channel of any direction.
func Len[C any](ch C) int {
	g := turn()
	n := reflect.ValueOf(ch).Len()
	g.did("sees", strconv.Itoa(n), "in a channel")
	return n
}

// Forever stands in for a select with no cases.
func Forever() {
	here().pause(wait{what: "in an empty select", over: func() bool { return false }})
}
