package rewrite

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"regexp"
	"slices"

	"github.com/crawler/crawler/lab/internal/trial"
)

var (
	tourStart  = regexp.MustCompile(`^https?://golang\.org/$`)
	tourPage   = regexp.MustCompile(`^https?://golang\.org/.`)
	tourOrigin = regexp.MustCompile(`https?://golang\.org`)
)

// A whole holds the parts of a whole program that tie it to the tour's site. The
// grader ties them to its own.
type whole struct {
	entry   *ast.FuncDecl
	texts   map[*ast.BasicLit]bool  // The strings outside the fake site, any of which may name its host.
	places  map[ast.Expr]place      // By the expression that gives the URL.
	depths  map[ast.Expr]bool       // The expressions that give the depth.
	fetches map[*ast.FuncDecl]bool  // The Fetch methods that the lab answers for.
	lookUps map[*ast.IndexExpr]bool // Where other Fetch methods read the fake site.
}

// A place is a call that starts a crawl.
type place struct {
	index         int // Its position among the others in the source.
	call          *ast.CallExpr
	inGoStatement bool
}

// findWhole reports whether the file is a whole program, and if so finds its parts.
func (f *File) findWhole() bool {
	w := &whole{entry: f.findEntry(), texts: map[*ast.BasicLit]bool{}}
	if w.entry == nil {
		return false
	}
	w.fetches, w.lookUps = f.findFetches()
	if len(w.fetches) == 0 && len(w.lookUps) == 0 {
		return false
	}
	f.inspectCrawler(f.syntax, func(n ast.Node) {
		if literal, ok := n.(*ast.BasicLit); ok {
			w.texts[literal] = true
		}
	})
	f.whole = w
	w.places = f.findPlaces()
	w.depths = f.findDepths()
	f.Crawls = f.listCrawls()
	return true
}

// findEntry returns main if it leads to the tour's start URL. Where many exercises
// share a package, another function with no parameters often takes its place.
func (f *File) findEntry() *ast.FuncDecl {
	var entry *ast.FuncDecl
	namesStart := f.leadsTo(f.isTourStart)
	for _, declaration := range f.syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || !couldBeMain(function) || !namesStart(function) {
			continue
		}
		if function.Name.Name == "main" {
			return function
		}
		callsEarlier := entry == nil || slices.Contains(f.reach(function), ast.Node(entry))
		if callsEarlier && f.mayFetch(function) {
			entry = function
		}
	}
	return entry
}

func couldBeMain(function *ast.FuncDecl) bool {
	plain := function.Recv == nil && function.Type.TypeParams == nil && function.Type.Params.NumFields() == 0
	return plain && function.Name.Name != "init" && function.Name.Name != "_"
}

// stringValue returns the value of a constant string, or "" for any other node.
func (f *File) stringValue(n ast.Node) string {
	e, ok := n.(ast.Expr)
	if !ok {
		return ""
	}
	value := f.info.Types[e].Value
	if value == nil || value.Kind() != constant.String {
		return ""
	}
	return constant.StringVal(value)
}

func (f *File) isTourStart(n ast.Node) bool { return tourStart.MatchString(f.stringValue(n)) }

// findPlaces finds the calls that pass the start URL to something that fetches.
// A call that only prints the URL, or marks it as seen, starts no crawl.
func (f *File) findPlaces() map[ast.Expr]place {
	isStart := f.startTest()
	places := map[ast.Expr]place{}
	for _, declaration := range f.reach(f.whole.entry) {
		ast.PreorderStack(declaration, nil, func(n ast.Node, outer []ast.Node) bool {
			e, ok := n.(ast.Expr)
			if !ok || !isStart(e) {
				return !f.isFakeSite(n)
			}
			if call := f.crawlThatTakes(e, outer); call != nil {
				inGoStatement := places[e].inGoStatement || slices.ContainsFunc(outer, isGoStatement)
				places[e] = place{call: call, inGoStatement: inGoStatement}
			}
			return false
		})
	}

	// A call starts one crawl, however often it names the URL.
	calls := map[*ast.CallExpr]bool{}
	for _, e := range slices.SortedFunc(maps.Keys(places), byPosition) {
		p := places[e]
		if calls[p.call] {
			delete(places, e)
			continue
		}
		p.index = len(calls)
		places[e] = p
		calls[p.call] = true
	}
	return places
}

func byPosition(a, b ast.Expr) int { return cmp.Compare(a.Pos(), b.Pos()) }

func isGoStatement(n ast.Node) bool {
	_, ok := n.(*ast.GoStmt)
	return ok
}

// startTest returns a test of whether an expression is the start URL, or a variable that is given it.
func (f *File) startTest() func(ast.Expr) bool {
	variables := map[types.Object]bool{}
	for n := range ast.Preorder(f.syntax) {
		for name, value := range assignments(n) {
			if object := f.info.ObjectOf(name); object != nil && f.isTourStart(value) {
				variables[object] = true
			}
		}
	}
	return func(e ast.Expr) bool {
		name, _ := e.(*ast.Ident)
		holdsURL := f.isTourStart(e) || variables[f.info.Uses[name]]
		return holdsURL && isString(f.info.TypeOf(e))
	}
}

// crawlThatTakes returns the call that has url as an argument, or as a part of one,
// if that call may fetch. The nodes around url are in outer, with the nearest last.
func (f *File) crawlThatTakes(url ast.Expr, outer []ast.Node) *ast.CallExpr {
	for _, n := range slices.Backward(outer) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if url.Pos() > n.Lparen && f.mayFetch(n.Fun) {
				return n
			}
			return nil
		case *ast.KeyValueExpr:
			if n.Key == url { // This is a seen set that begins with the first page.
				return nil
			}
		case ast.Stmt:
			return nil
		}
	}
	return nil
}

func (f *File) listCrawls() []Crawl {
	w := f.whole
	subject := trial.Subject{
		Entry:      w.entry.Name.Name,
		Whole:      true,
		FirstLine:  f.line(w.entry.Pos()),
		LastLine:   f.line(w.entry.End()),
		Several:    len(w.places) > 1,
		HasDepth:   len(w.depths) > 0,
		ReadsInput: f.readsInput(w.entry),
	}
	for _, declaration := range f.syntax.Decls {
		function, _ := declaration.(*ast.FuncDecl)
		if !w.fetches[function] && f.usesTimers(declaration) { // A Fetch that the lab answers for never sleeps.
			subject.UsesTimers = true
		}
	}

	usesDepth := f.leadsTo(f.isAboutDepth)
	crawls := slices.Repeat([]Crawl{{Subject: subject}}, max(1, len(w.places)))
	for _, p := range w.places {
		crawl := &crawls[p.index]
		crawl.Call = types.ExprString(p.call.Fun)
		if _, ok := p.call.Fun.(*ast.FuncLit); ok {
			crawl.Call = "a function literal"
		}
		crawl.Line = f.line(p.call.Lparen)
		if subject.Several && subject.HasDepth {
			crawl.HasDepth = usesDepth(p.call)
		}
	}
	return crawls
}
