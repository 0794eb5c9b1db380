package sched

import (
	"fmt"
	"reflect"

	"github.com/crawler/crawler/lab/internal/trial"
)

// The functions in this file only watch the student's program. They take no turn and
// leave a goroutine's line as it is, so a run is the same whether or not it is traced.

// maxUses is how many looks and marks are kept for a page. A loop may make millions.
const maxUses = 64

// An Access says where the student's code uses a map, and by what name.
type Access struct {
	Line int
	Name string
}

// A setUse is a look for a page in a map, or a mark of it there.
type setUse struct {
	event
	name  string
	set   any  // The map's identity.
	found bool // Whether a look found the page.
	step  int  // The number of a look's step in the trace.
}

// Look stands in for reading m[key]. It returns a map that holds the outcome under the
// key true, so that both forms of an index work. With two calls, the key may be of any
// type that can be assigned to K.
func Look[M ~map[K]V, K comparable, V any](a Access, m M) func(K) map[bool]V {
	return func(key K) map[bool]V {
		value, found := m[key]
		if active.trace != nil {
			active.current.looks(a, identity(m), key, found)
		}
		if !found {
			return nil
		}
		return map[bool]V{true: value}
	}
}

// Store stands in for m[key] = value.
func Store[M ~map[K]V, K comparable, V any](a Access, m M) func(K, V) {
	return func(key K, value V) {
		m[key] = value
		Update(a, m, key)
	}
}

// Update is told that m[key] is written. It returns m.
func Update[M any](a Access, m M, key any) M {
	if active.trace != nil {
		active.current.marks(a, identity(m), key)
	}
	return m
}

func identity(m any) any { return reflect.ValueOf(m).UnsafePointer() }

// watchSyncMap is told of a call of a sync.Map's method. A method value does not show
// which map it belongs to, so all of them count as one.
func (g *goroutine) watchSyncMap(method string, args, results []reflect.Value) {
	const name = "the sync.Map"
	a := Access{Line: g.line, Name: name}
	switch method {
	case "Load":
		g.looks(a, name, args[0].Interface(), results[1].Bool())
	case "Store":
		g.marks(a, name, args[0].Interface())
	case "LoadOrStore", "Swap":
		g.looks(a, name, args[0].Interface(), results[1].Bool())
		if !results[1].Bool() {
			g.marks(a, name, args[0].Interface())
		}
	}
}

func (g *goroutine) looks(a Access, set, key any, found bool) {
	index := g.run.pageOf(reflect.ValueOf(key))
	if index < 0 || len(g.run.pages[index].looks) == maxUses {
		return
	}
	page := &g.run.pages[index]
	verb := "does not find"
	if found {
		verb = "finds"
	}
	g.didAt(a.Line, verb, g.run.site.Pages[index].Path, "in", a.Name)
	page.looks = append(page.looks, setUse{event: g.event(a.Line), name: a.Name, set: set, found: found, step: g.run.lastStep()})
}

func (g *goroutine) marks(a Access, set, key any) {
	index := g.run.pageOf(reflect.ValueOf(key))
	if index < 0 || len(g.run.pages[index].marks) == maxUses {
		return
	}
	page := &g.run.pages[index]
	page.marks = append(page.marks, setUse{event: g.event(a.Line), name: a.Name, set: set})
	g.didAt(a.Line, "puts", g.run.site.Pages[index].Path, "in", a.Name)
}

// pageOf returns the index of the page whose URL a value is, or -1.
func (r *run) pageOf(value reflect.Value) int {
	if value.Kind() != reflect.String {
		return -1
	}
	return r.site.Index(value.String())
}

// A task is the page that a goroutine works on.
type task struct {
	path  string
	depth string // Empty if the program does not show it.
}

func (t task) String() string {
	if t.depth == "" {
		return t.path
	}
	return t.path + " at depth " + t.depth
}

// Enter is called at the start of a function that is given a URL, and perhaps a depth.
// Its result is to be called when that function returns.
func Enter(url string, depth ...any) (leave func()) {
	g := active.current
	outer := g.task
	g.takeOn(url)
	if g.task.path != "" && len(depth) > 0 {
		g.task.depth = fmt.Sprint(depth[0])
	}
	return func() {
		if outer.path != "" && outer.path != g.task.path {
			g.task = outer
		}
	}
}

// takeOn makes a value the task of g, if it is a page's URL, or a struct that holds one.
func (g *goroutine) takeOn(value any) {
	if g.run.trace != nil {
		g.takeOnValue(reflect.ValueOf(value))
	}
}

func (g *goroutine) takeOnValue(value reflect.Value) {
	value = reflect.Indirect(value)
	if index := g.run.pageOf(value); index >= 0 && g.task.path != g.run.site.Pages[index].Path {
		g.task = task{path: g.run.site.Pages[index].Path}
	}
	if value.Kind() != reflect.Struct {
		return
	}
	var held task
	for i := range value.NumField() {
		field := value.Field(i)
		if index := g.run.pageOf(field); index >= 0 && held.path == "" {
			held.path = g.run.site.Pages[index].Path
		}
		if field.CanInt() && trial.IsDepthName(value.Type().Field(i).Name) {
			held.depth = fmt.Sprint(field.Int())
		}
	}
	if held.path != "" {
		g.task = held
	}
}

// A failure is a page that failed, of which a goroutine has told no other since.
type failure struct {
	path string
	line int // The line of its first return after the failure, or zero.
}

// Returns is called before each return statement, and at the end of a function without one.
func Returns(line int) {
	g := active.current
	g.returnLine = line
	if g.unreported.path != "" && g.unreported.line == 0 {
		g.unreported.line = line
	}
}

// lastLine returns where a goroutine that is ending left the student's code.
func (g *goroutine) lastLine() int {
	if g.returnLine > 0 {
		return g.returnLine
	}
	return g.line
}
