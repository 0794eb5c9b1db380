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
	return map[string]string{trial.Source: body + r.reset() + r.keepImports(), driverName: r.driver() + start}
}

// Free returns the files of a program that runs on Go's own scheduler.
func (f *File) Free() map[string]string {
	r := &rewriter{File: f}
	const start = "func (_labProgram) Reset() {}\nfunc main() { _lab.Main(_labProgram{}) }\n"
	return map[string]string{trial.Source: r.file(), driverName: r.driver() + start}
}

// driver returns the code that makes a trial.Program of the student's file.
func (r *rewriter) driver() string {
	return fmt.Sprintf("package main%s\ntype _labProgram struct{}\nfunc (_labProgram) Run() { %s }\n%s", r.imports(), r.call(), useImports)
}

// call returns the statement that runs the student's code.
func (r *rewriter) call() string {
	subject := r.Crawls[0].Subject
	switch {
	case subject.Entry == "main":
		return "_labMain()"
	case subject.Whole:
		return subject.Entry + "()"
	case subject.HasDepth:
		return fmt.Sprintf("Crawl(_labTrial.Start, _lab.Depth(0), _labTrial.%s(_lab.Fetch))", r.fetcher)
	}
	return fmt.Sprintf("Crawl(_labTrial.Start, _labTrial.%s(_lab.Fetch))", r.fetcher)
}

// imports returns the lab's imports, to follow a package clause on its line.
func (r *rewriter) imports() string {
	runner := "free"
	if r.scheduled {
		runner = "sched"
	}
	return fmt.Sprintf(`; import _lab "%[1]s/internal/%[2]s"; import _labTrial "%[1]s/internal/trial"`, Module, runner)
}

// useImports ends a file that may have no other use for the lab's imports.
const useImports = "var _ _labTrial.Tour = _lab.Fetch\n"

// file returns the student's code. It leaves out what comes before the package
// clause, so that a build constraint such as "ignore" has no effect.
func (r *rewriter) file() string {
	from := r.syntax.Name.End()
	return "package main" + r.imports() + r.mark(from) + r.between(r.syntax, from, r.syntax.FileEnd) + "\n" + useImports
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
