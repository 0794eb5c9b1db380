package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// Module is the import path under which the lab's own packages are compiled.
const Module = "github.com/crawler/crawler/lab"

// driverName sorts before the student's file, so its variable gets a value first.
const driverName = "a_driver.go"

// Scheduled returns the files of a program in which package sched orders every step.
func (f *File) Scheduled() map[string]string {
	r := &rewriter{File: f, scheduled: true}
	body := r.file()
	// Go cannot see the calls behind an interface, so it runs Main before it gives
	// values to the student's globals. Reset does that instead, inside each run.
	const start = "var _ = _lab.Main(_labProgram{})\nfunc (_labProgram) Reset() { _labReset() }\nfunc main() {}\n"
	return map[string]string{trial.Source: body + r.reset() + r.keepImports(), driverName: f.driver("sched") + start}
}

// Free returns the files of a program in which only main has been replaced.
func (f *File) Free() map[string]string {
	r := &rewriter{File: f}
	const start = "func (_labProgram) Reset() {}\nfunc main() { _lab.Main(_labProgram{}) }\n"
	return map[string]string{trial.Source: r.file(), driverName: f.driver("free") + start}
}

func (f *File) driver(runner string) string {
	depth := ""
	if f.HasDepth {
		depth = "depth, "
	}
	return fmt.Sprintf(`package main
import _lab "%[1]s/internal/%[2]s"
import _labTrial "%[1]s/internal/trial"
type _labProgram struct{}
func (_labProgram) HasDepth() bool { return %[3]t }
func (_labProgram) Crawl(url string, depth int, fetch _labTrial.Tour) { Crawl(url, %[4]s_labTrial.%[5]s(fetch)) }
`, Module, runner, f.HasDepth, depth, f.fetcher)
}

// file returns the student's code. It leaves out what comes before the package
// clause, so that a build constraint such as "ignore" has no effect.
func (r *rewriter) file() string {
	head := "package main"
	if r.scheduled {
		head += fmt.Sprintf("; import _lab %q", Module+"/internal/sched")
	}
	return head + r.mark(r.syntax.Name.End()) + r.between(r.syntax, r.syntax.Name.End(), r.syntax.FileEnd) + "\n"
}

// reset returns a function that starts the student's program afresh.
func (r *rewriter) reset() string {
	var b strings.Builder
	b.WriteString("func _labReset() {\n_lab.Loop()\n")
	for _, spec := range r.syntax.Imports {
		if prefix, used := qualifier(spec); used && importPath(spec) == "flag" { // A flag cannot be defined twice.
			fmt.Fprintf(&b, "%[1]sCommandLine = %[1]sNewFlagSet(\"\", 0)\n", prefix)
		}
	}
	for _, name := range r.pkg.Scope().Names() {
		if _, ok := r.pkg.Scope().Lookup(name).(*types.Var); ok {
			fmt.Fprintf(&b, "_lab.Zero(&%s)\n", name)
		}
	}
	for _, initializer := range r.info.InitOrder {
		if r.isLiteral(initializer.Rhs) && initializer.Lhs[0].Name() == "_" {
			continue
		}
		var names []string
		for _, variable := range initializer.Lhs {
			names = append(names, variable.Name())
		}
		fmt.Fprintf(&b, "%s = %s\n", strings.Join(names, ", "), r.text(initializer.Rhs))
	}
	for i := range r.inits {
		fmt.Fprintf(&b, "_labInit%d()\n", i+1)
	}
	return b.String() + "}\n"
}

// keepImports uses each package whose other uses may all have been replaced.
func (r *rewriter) keepImports() (text string) {
	uses := map[string]string{
		"sync": "%sLocker", "time": "%sDuration", "context": "%sContext", "runtime": "%sError", "os": "%sSignal",
		"reflect": "%sKind", "log": "*%sLogger", "math/rand": "%sSource", "math/rand/v2": "%sSource", "maps": "= %sClone[map[int]int]",
	}
	for _, spec := range r.syntax.Imports {
		if prefix, used := qualifier(spec); used && uses[importPath(spec)] != "" {
			text += "var _ " + fmt.Sprintf(uses[importPath(spec)], prefix) + "\n"
		}
	}
	return text
}

// qualifier returns what stands before the names of an imported package.
func qualifier(spec *ast.ImportSpec) (prefix string, used bool) {
	switch {
	case spec.Name == nil:
		return strings.TrimSuffix(strings.TrimPrefix(importPath(spec), "math/"), "/v2") + ".", true
	case spec.Name.Name == ".":
		return "", true
	}
	return spec.Name.Name + ".", spec.Name.Name != "_"
}
