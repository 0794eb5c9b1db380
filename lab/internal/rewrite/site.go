package rewrite

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// isFakeSite reports whether a node is the literal that holds a student's canned pages:
// a map that names a page of the tour's site other than the first, or has a Fetch method.
func (f *File) isFakeSite(n ast.Node) bool {
	literal, ok := n.(*ast.CompositeLit)
	if !ok {
		return false
	}
	t := f.info.TypeOf(literal)
	if _, ok := t.Underlying().(*types.Map); !ok {
		return false
	}
	fetch, _, _ := types.LookupFieldOrMethod(t, true, f.pkg, "Fetch")
	return fetch != nil || contains(literal, func(n ast.Node) bool { return tourPage.MatchString(f.stringValue(n)) })
}

// findFetches finds where a whole program gets a page.
//
// A Fetch that calls another, such as a cache's, is part of the crawler and is left
// alone. One that only answers is replaced by the lab's. One that also does some of
// the crawler's work keeps it, and only its look-up in the fake site is replaced.
func (f *File) findFetches() (map[*ast.FuncDecl]bool, map[*ast.IndexExpr]bool) {
	fetches := map[*ast.FuncDecl]bool{}
	lookUps := map[*ast.IndexExpr]bool{}
	for _, declaration := range f.syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || !strings.EqualFold(function.Name.Name, "Fetch") || function.Body == nil || f.mayFetch(function.Body) {
			continue
		}
		lookUp := f.findLookUp(function)
		usual := course(f.info.Defs[function.Name].(*types.Func)) != "" && urlParameter(function) != ""
		switch {
		case lookUp != nil && (!usual || contains(function.Body, f.isCrawlersWork)):
			lookUps[lookUp] = true
		case usual:
			fetches[function] = true
		}
	}
	return fetches, lookUps
}

// urlParameter returns the name of a function's first parameter, or "" if it has none.
func urlParameter(function *ast.FuncDecl) string {
	names := function.Type.Params.List[0].Names
	if len(names) == 0 || names[0].Name == "_" {
		return ""
	}
	return names[0].Name
}

// isCrawlersWork reports whether a node in a Fetch may do something that the crawl relies on.
func (f *File) isCrawlersWork(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.SendStmt:
		return true
	case *ast.IndexExpr:
		_, isMap := f.info.TypeOf(n.X).Underlying().(*types.Map)
		return isMap && !f.isLookUp(n)
	case *ast.Ident:
		function, ok := f.info.Uses[n].(*types.Func)
		if !ok || function.Pkg() == nil {
			return false
		}
		// A lock by itself guards only the fake site, which the lab's takes the place of.
		isLocking := strings.HasSuffix(strings.ToLower(n.Name), "lock")
		return function.Pkg() == f.pkg || (function.Pkg().Path() == "sync" && !isLocking)
	}
	return false
}

// findLookUp returns the first place where a function reads the fake site, or nil.
func (f *File) findLookUp(function *ast.FuncDecl) *ast.IndexExpr {
	for n := range ast.Preorder(function.Body) {
		if index, ok := n.(*ast.IndexExpr); ok && f.isLookUp(index) {
			return index
		}
	}
	return nil
}

func (f *File) isLookUp(index *ast.IndexExpr) bool {
	t := f.info.TypeOf(index.X).Underlying()
	isThatSite := func(n ast.Node) bool {
		return f.isFakeSite(n) && types.Identical(f.info.TypeOf(n.(ast.Expr)).Underlying(), t)
	}
	if lastName(index.Index) == nil || !contains(f.syntax, isThatSite) {
		return false
	}
	// A cache of pages may have the same type as the site, but only a cache is written to.
	return pageLiteral(t.(*types.Map).Elem()) != "" && !f.isWritten(index.X)
}

// isWritten reports whether the file assigns to an element of the map that m names.
func (f *File) isWritten(m ast.Expr) bool {
	variable := f.info.Uses[lastName(m)]
	return variable != nil && contains(f.syntax, func(n ast.Node) bool {
		assignment, ok := n.(*ast.AssignStmt)
		if !ok {
			return false
		}
		element, ok := assignment.Lhs[0].(*ast.IndexExpr)
		return ok && f.info.Uses[lastName(element.X)] == variable
	})
}

// pageLiteral returns the code for a page of a fake site, made of the variables _labBody
// and _labLinks. It returns "" if the type has no place for links.
func pageLiteral(page types.Type) string {
	if isStrings(page) {
		return "_labLinks"
	}
	structure, ok := pointee(page).Underlying().(*types.Struct)
	if !ok {
		return ""
	}
	var body, links string
	for field := range structure.Fields() {
		switch {
		case body == "" && isString(field.Type()):
			body = field.Name() + ": _labBody, "
		case links == "" && isStrings(field.Type()):
			links = field.Name() + ": _labLinks"
		}
	}
	if links == "" {
		return ""
	}
	return "{" + body + links + "}"
}

// tieToLab returns the new text of a node that ties a whole program to the tour's site.
func (r *rewriter) tieToLab(n ast.Node) (string, bool) {
	if function, ok := n.(*ast.FuncDecl); ok && r.whole.fetches[function] {
		r.set(function.Body, r.labFetch(function))
	}
	e, ok := n.(ast.Expr)
	if !ok {
		return "", false
	}
	if p, ok := r.whole.places[e]; ok {
		return fmt.Sprintf("_lab.Start(%d, %t, %s)", p.index, p.inGoStatement, r.rehosted(e)), true
	}
	if r.whole.depths[e] {
		return fmt.Sprintf("_lab.Depth[%s](%s)", types.Default(r.info.TypeOf(e)), r.inside(e)), true
	}
	switch e := e.(type) {
	case *ast.BasicLit:
		if r.whole.texts[e] && strings.Contains(e.Value, "golang.org") {
			return r.rehosted(e), true
		}
	case *ast.IndexExpr:
		if r.whole.lookUps[e] {
			return r.labLookUp(e), true
		}
	}
	return "", false
}

// rehosted returns an expression with the lab's host in place of the tour's.
func (r *rewriter) rehosted(e ast.Expr) string {
	return strings.ReplaceAll(tourOrigin.ReplaceAllString(r.inside(e), trial.Origin), "golang.org", trial.Host)
}

// labFetch returns the body of a Fetch that asks the lab. The call is given a line in
// another file, so that a fetch is shown where the student calls Fetch. The old body
// is never reached, and stays because it uses imports.
func (r *rewriter) labFetch(function *ast.FuncDecl) string {
	fetcher := course(r.info.Defs[function.Name].(*types.Func))
	return fmt.Sprintf("{ /*line %s:1*/ return _labTrial.%s(_lab.Fetch).Fetch(%s); %s }",
		driverName, fetcher, urlParameter(function), r.text(function.Body))
}

// labLookUp returns a look-up in a fake site that holds only the lab's answer.
func (r *rewriter) labLookUp(index *ast.IndexExpr) string {
	site := r.info.TypeOf(index.X).Underlying().(*types.Map)
	const code = "func() %[1]s { _ = %[2]s; _labBody, _labLinks, _labErr := _lab.Fetch(%[3]s); _ = _labBody; " +
		"if _labErr != nil { return nil }; return %[1]s{%[3]s: %[4]s} }()[%[3]s]"
	return fmt.Sprintf(code, types.TypeString(site, types.RelativeTo(r.pkg)),
		r.text(index.X), types.ExprString(index.Index), pageLiteral(site.Elem()))
}
