package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/crawler/crawler/lab/internal/trial"
)

const wanted = "func Crawl(url string, fetcher Fetcher) or func Crawl(url string, depth int, fetcher Fetcher)"

// findCrawl checks that the file has a Crawl that the grader can call.
func (f *File) findCrawl() error {
	crawl := f.pkg.Scope().Lookup("Crawl")
	if crawl == nil {
		return errors.New("there is no Crawl, and no main that crawls the tour's site")
	}
	signature, ok := crawl.Type().Underlying().(*types.Signature)
	if !ok || !hasCrawlParams(signature.Params()) {
		return fmt.Errorf("found %s, but need %s", types.ObjectString(crawl, types.RelativeTo(f.pkg)), wanted)
	}
	params := signature.Params()
	fetcher, ok := params.At(params.Len() - 1).Type().Underlying().(*types.Interface)
	if ok && fetcher.NumMethods() == 1 && fetcher.Method(0).Name() == "Fetch" {
		f.fetcher = course(fetcher.Method(0))
	}
	if f.fetcher == "" {
		return errors.New("the last parameter of Crawl must be an interface with one method, either " +
			"Fetch(url string) (body string, urls []string, err error) or Fetch(url string) (urls []string, err error)")
	}
	subject := trial.Subject{Entry: "Crawl", HasDepth: params.Len() == 3, UsesTimers: f.usesTimers(f.syntax)}
	f.Crawls = []Crawl{{Subject: subject}}
	f.MainDoesMore = f.mainDoesMore()
	return nil
}

// hasCrawlParams checks all but the last parameter.
func hasCrawlParams(params *types.Tuple) bool {
	switch params.Len() {
	case 2:
		return isString(params.At(0).Type())
	case 3:
		return isString(params.At(0).Type()) && types.Identical(params.At(1).Type(), types.Typ[types.Int])
	}
	return false
}

func isString(t types.Type) bool { return types.Identical(types.Default(t), types.Typ[types.String]) }

func isStrings(t types.Type) bool { return types.Identical(t, types.NewSlice(types.Typ[types.String])) }

// course returns "Tour" or "MIT" if a function has the signature of that course's
// Fetch, and otherwise "". Package trial has a fetcher of each name.
func course(fetch *types.Func) string {
	text := types.Typ[types.String]
	links := types.NewSlice(text)
	failure := types.Universe.Lookup("error").Type()
	if !types.Identical(fetch.Signature().Params(), tuple(text)) {
		return ""
	}
	results := fetch.Signature().Results()
	switch {
	case types.Identical(results, tuple(text, links, failure)):
		return "Tour"
	case types.Identical(results, tuple(links, failure)):
		return "MIT"
	}
	return ""
}

func tuple(members ...types.Type) *types.Tuple {
	var vars []*types.Var
	for _, member := range members {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", member))
	}
	return types.NewTuple(vars...)
}

// remedy shows changes that would let a file be graded.
func (f *File) remedy() string {
	whole := `Either start your crawler at the tour's URL, so that the whole program can be run:

	func main() {
		// Make what it needs, call it with "https://golang.org/", and wait for it.
	}
`
	if f.findEntry() != nil {
		whole = `Either get every page through a method like the tour's, which the grader can answer:

	func (f fakeFetcher) Fetch(url string) (body string, urls []string, err error)
`
	} else if f.syntax.Name.Name != "main" {
		whole += "\n(A program must be in package main.)\n"
	}
	return whole + `
Or add a Crawl for the grader to call, with or without the depth:

	func Crawl(url string, depth int, fetcher Fetcher) {
		// Make what your crawler needs, call it, and wait for it.
	}`
}

func (f *File) mainDoesMore() bool {
	main := f.declarations[f.pkg.Scope().Lookup("main")]
	return main != nil && contains(main, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			return true
		case *ast.AssignStmt:
			return n.Tok == token.ASSIGN
		case *ast.UnaryExpr:
			return n.Op == token.ARROW
		case *ast.SelectorExpr:
			return n.Sel.Name == "Wait" || n.Sel.Name == "Sleep"
		case *ast.Ident: // Another function of the student's may set things up or wait.
			function, ok := f.info.Uses[n].(*types.Func)
			return ok && function.Pkg() == f.pkg && n.Name != "Crawl"
		}
		return false
	})
}

// usesTimers reports whether some code can wait for the clock.
func (f *File) usesTimers(code ast.Node) bool {
	return contains(code, func(n ast.Node) bool {
		return f.names(n, "time.Sleep", "time.After", "time.AfterFunc", "time.Tick", "time.NewTimer", "time.NewTicker",
			"context.WithTimeout", "context.WithDeadline")
	})
}

// readsInput reports whether some code can wait for the keyboard.
func (f *File) readsInput(code ast.Node) bool {
	return contains(code, func(n ast.Node) bool { return f.names(n, "fmt.Scan", "fmt.Scanf", "fmt.Scanln", "os.Stdin") })
}

// names reports whether a node is one of some names of the standard library, such as
// "time.Sleep", however the file imports the package.
func (f *File) names(n ast.Node, wanted ...string) bool {
	name, _ := n.(*ast.Ident)
	object := f.info.Uses[name]
	if object == nil || object.Pkg() == nil || object.Parent() != object.Pkg().Scope() {
		return false
	}
	return slices.Contains(wanted, object.Pkg().Path()+"."+object.Name())
}
