// Package rewrite checks a student's file, and turns it into programs that the
// grader can run. Every line keeps its number.
//
// A file that names the start URL of the Go tour is run as the whole program that
// it is, with the lab's site in place of its own. Of any other file, only Crawl is called.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A File is a student's file that compiles and can be graded.
type File struct {
	// Crawls has at least one entry. A whole program may start several.
	Crawls []Crawl
	// MainDoesMore says that main is not run, though it waits or sets things up.
	MainDoesMore bool

	source       []byte
	fset         *token.FileSet
	syntax       *ast.File
	info         *types.Info
	pkg          *types.Package
	declarations map[types.Object]ast.Node // Of the package's functions, methods, variables and constants.
	mayFetch     func(code ast.Node) bool  // Whether running some code may lead to a call of Fetch.

	whole   *whole // Nil if only Crawl is called.
	fetcher string // The name of the type in package trial that Crawl takes, if it is called.
}

// A Crawl is one thing to grade.
type Crawl struct {
	trial.Subject
	Call string // The function to which a whole program passes the URL, if there is one.
	Line int    // The line of that call.
}

// Exports returns, for each of some standard packages, the file that holds its compiled types.
type Exports func(paths []string) (map[string]string, error)

// Load parses and checks a file, and decides how it is to be run.
func Load(name string, source []byte, exports Exports) (*File, error) {
	f := &File{source: source, fset: token.NewFileSet()}
	if err := f.parse(name); err != nil {
		return nil, err
	}
	if err := f.check(name, exports); err != nil {
		return nil, err
	}
	f.indexDeclarations()
	f.mayFetch = f.leadsTo(f.namesFetch)
	if f.findWhole() {
		return f, nil
	}
	if err := f.findCrawl(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", name, err, f.remedy())
	}
	return f, nil
}

func (f *File) parse(name string) error {
	if bytes.HasPrefix(f.source, []byte("\xff\xfe")) || bytes.HasPrefix(f.source, []byte("\xfe\xff")) {
		return fmt.Errorf("%s is saved as UTF-16, and Go reads only UTF-8", name)
	}
	syntax, err := parser.ParseFile(f.fset, name, f.source, parser.SkipObjectResolution)
	if err != nil {
		var list strings.Builder
		scanner.PrintError(&list, err)
		return compileError(name, strings.Split(strings.TrimSpace(list.String()), "\n"))
	}
	f.syntax = syntax
	return nil
}

// check works out the types, as the compiler would.
func (f *File) check(name string, exports Exports) error {
	var paths []string
	for _, spec := range f.syntax.Imports {
		path := importPath(spec)
		if !looksStandard(path) {
			return fmt.Errorf("%s imports %q, and may import only the standard library: remove that import and its uses", name, path)
		}
		paths = append(paths, path)
	}
	files, err := exports(paths)
	if err != nil {
		return err
	}

	var problems []string
	library := newLibrary(f.fset, files)
	config := types.Config{
		Error:    func(err error) { problems = append(problems, err.Error()) },
		Importer: library,
	}
	f.info = &types.Info{
		Types:     map[ast.Expr]types.TypeAndValue{},
		Defs:      map[*ast.Ident]types.Object{},
		Uses:      map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{},
	}
	f.pkg, err = config.Check("main", f.fset, []*ast.File{f.syntax}, f.info)
	if library.unreadable {
		return fmt.Errorf("crawllab was built with %s, and cannot read the library of the newer go on your PATH: "+
			"install it again with that go", runtime.Version())
	}
	if err != nil {
		return compileError(name, problems)
	}
	return nil
}

func looksStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return path != "C" && first != "" && !strings.Contains(first, ".")
}

func compileError(name string, problems []string) error {
	const most = 10
	return fmt.Errorf("%s does not compile:\n%s", name, strings.Join(problems[:min(len(problems), most)], "\n"))
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // The parser has checked the quotes.
	return path
}

// Imports reports whether the file imports a package.
func (f *File) Imports(path string) bool {
	for _, spec := range f.syntax.Imports {
		if importPath(spec) == path {
			return true
		}
	}
	return false
}

// A library imports the standard packages that the go command has compiled.
type library struct {
	files      map[string]string
	compiled   types.Importer
	unreadable bool // Whether a package was in a format that this program does not know.
}

func newLibrary(fset *token.FileSet, files map[string]string) *library {
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	return &library{files: files, compiled: importer.ForCompiler(fset, "gc", open)}
}

func (l *library) Import(path string) (pkg *types.Package, err error) {
	if l.files[path] == "" {
		return nil, errors.New("it is not in the standard library")
	}
	// Package go/importer panics on the export data of a later release of Go.
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
		if err != nil {
			l.unreadable = true
		}
	}()
	return l.compiled.Import(path)
}

func (f *File) line(pos token.Pos) int { return f.fset.PositionFor(pos, false).Line }
