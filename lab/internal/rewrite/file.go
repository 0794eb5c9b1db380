// Package rewrite checks a student's file, and turns it into programs that the
// grader can run. Every line keeps its number.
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
	"strconv"
	"strings"
)

// A File is a student's file that compiles and has a Crawl of the right shape.
type File struct {
	HasDepth bool
	// MainDoesMore says that main waits or sets things up, which the grader will not do.
	MainDoesMore bool

	source  []byte
	fset    *token.FileSet
	syntax  *ast.File
	info    *types.Info
	pkg     *types.Package
	fetcher string // This is the name of the type in package trial that fits Crawl.
}

const wanted = "func Crawl(url string, fetcher Fetcher) or func Crawl(url string, depth int, fetcher Fetcher)"

// wrapHint is for the many solutions that pass a map, a channel or a WaitGroup along.
const wrapHint = ".\nIf your crawler has another name or more parameters, call it from a small Crawl that makes what it needs and waits for it"

// Load parses and checks a file. The function exports returns, for each of some
// standard packages, the file that holds its compiled types.
func Load(name string, source []byte, exports func(paths []string) (map[string]string, error)) (*File, error) {
	f := &File{source: source, fset: token.NewFileSet()}
	if bytes.HasPrefix(source, []byte("\xff\xfe")) || bytes.HasPrefix(source, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is saved as UTF-16, and Go reads only UTF-8", name)
	}
	var err error
	if f.syntax, err = parser.ParseFile(f.fset, name, source, parser.SkipObjectResolution); err != nil {
		var list strings.Builder
		scanner.PrintError(&list, err)
		return nil, compileError(name, strings.Split(strings.TrimSpace(list.String()), "\n"))
	}
	if f.syntax.Name.Name != "main" {
		return nil, fmt.Errorf("%s is in package %s, and must be in package main", name, f.syntax.Name.Name)
	}
	var paths []string
	for _, spec := range f.syntax.Imports {
		path := importPath(spec)
		if first, _, _ := strings.Cut(path, "/"); path == "C" || first == "" || strings.Contains(first, ".") {
			return nil, fmt.Errorf("%s imports %q, and may import only the standard library", name, path)
		}
		paths = append(paths, path)
	}
	files, err := exports(paths)
	if err != nil {
		return nil, err
	}

	var problems []string
	config := types.Config{
		Error: func(err error) { problems = append(problems, err.Error()) },
		Importer: importer.ForCompiler(f.fset, "gc", func(path string) (io.ReadCloser, error) {
			if files[path] == "" {
				return nil, errors.New("it is not in the standard library")
			}
			return os.Open(files[path])
		}),
	}
	f.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
	}
	if f.pkg, err = config.Check("main", f.fset, []*ast.File{f.syntax}, f.info); err != nil {
		return nil, compileError(name, problems)
	}
	if err := f.checkCrawl(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.MainDoesMore = f.mainDoesMore()
	return f, nil
}

func compileError(name string, problems []string) error {
	return fmt.Errorf("%s does not compile:\n%s", name, strings.Join(problems[:min(len(problems), 10)], "\n"))
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // The parser has checked the quotes.
	return path
}

func (f *File) checkCrawl() error {
	crawl := f.pkg.Scope().Lookup("Crawl")
	if crawl == nil {
		return errors.New("there is no Crawl: write " + wanted + wrapHint)
	}
	wrong := fmt.Errorf("found %s, but need %s", types.ObjectString(crawl, types.RelativeTo(f.pkg)), wanted+wrapHint)
	signature, ok := crawl.Type().Underlying().(*types.Signature)
	if !ok {
		return wrong
	}
	params, text := signature.Params(), types.Typ[types.String]
	f.HasDepth = params.Len() == 3
	if params.Len() != 2 && !f.HasDepth || !types.Identical(params.At(0).Type(), text) ||
		f.HasDepth && !types.Identical(params.At(1).Type(), types.Typ[types.Int]) {
		return wrong
	}

	links, failure := types.NewSlice(text), types.Universe.Lookup("error").Type()
	fetcher, ok := params.At(params.Len() - 1).Type().Underlying().(*types.Interface)
	if ok && fetcher.NumMethods() == 1 && fetcher.Method(0).Name() == "Fetch" {
		for name, results := range map[string]*types.Tuple{"Tour": tuple(text, links, failure), "MIT": tuple(links, failure)} {
			if types.Identical(fetcher.Method(0).Type(), types.NewSignatureType(nil, nil, nil, tuple(text), results, false)) {
				f.fetcher = name
				return nil
			}
		}
	}
	return errors.New("the last parameter of Crawl must be an interface with one method, either " +
		"Fetch(url string) (body string, urls []string, err error) or Fetch(url string) (urls []string, err error)")
}

func tuple(members ...types.Type) *types.Tuple {
	var vars []*types.Var
	for _, member := range members {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", member))
	}
	return types.NewTuple(vars...)
}

func (f *File) mainDoesMore() (more bool) {
	main, ok := f.pkg.Scope().Lookup("main").(*types.Func)
	if !ok {
		return false
	}
	ast.Inspect(f.syntax, func(n ast.Node) bool {
		if n == nil || !main.Scope().Contains(n.Pos()) {
			return true
		}
		switch n := n.(type) {
		case *ast.GoStmt:
			more = true
		case *ast.AssignStmt:
			more = more || n.Tok == token.ASSIGN
		case *ast.UnaryExpr:
			more = more || n.Op == token.ARROW
		case *ast.SelectorExpr:
			more = more || n.Sel.Name == "Wait" || n.Sel.Name == "Sleep"
		case *ast.Ident: // Another function of the student's may set things up or wait.
			function, ok := f.info.Uses[n].(*types.Func)
			more = more || ok && function.Pkg() == f.pkg && n.Name != "Crawl"
		}
		return true
	})
	return more
}
