package rewrite

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// contains reports whether any node of some code matches.
func contains(code ast.Node, matches func(ast.Node) bool) bool {
	for n := range ast.Preorder(code) {
		if matches(n) {
			return true
		}
	}
	return false
}

// indexDeclarations finds where each name of the package is declared. A local
// variable that holds a function literal counts too, since crawlers are often written so.
func (f *File) indexDeclarations() {
	f.declarations = map[types.Object]ast.Node{}
	for n := range ast.Preorder(f.syntax) {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if object := f.info.Defs[n.Name]; object != nil {
				f.declarations[object] = n
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				if object := f.info.Defs[name]; object != nil && object.Parent() == f.pkg.Scope() {
					f.declarations[object] = n
				}
			}
		}
		for name, value := range assignments(n) {
			if literal, ok := value.(*ast.FuncLit); ok && f.info.ObjectOf(name) != nil {
				f.declarations[f.info.ObjectOf(name)] = literal
			}
		}
	}
}

// assignments returns the values that a statement or declaration gives to variables and fields.
func assignments(n ast.Node) map[*ast.Ident]ast.Expr {
	values := map[*ast.Ident]ast.Expr{}
	switch n := n.(type) {
	case *ast.ValueSpec:
		if len(n.Names) == len(n.Values) {
			for i, name := range n.Names {
				values[name] = n.Values[i]
			}
		}
	case *ast.AssignStmt:
		if len(n.Lhs) == len(n.Rhs) {
			for i, target := range n.Lhs {
				if name := lastName(target); name != nil {
					values[name] = n.Rhs[i]
				}
			}
		}
	}
	return values
}

// lastName returns the x of x or of a.b.x, or nil for any other expression.
func lastName(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	}
	return nil
}

// reach returns some code, and the declarations of all that it names, directly or
// not. It does not look into the fake site.
func (f *File) reach(code ast.Node) []ast.Node {
	reached := []ast.Node{code}
	seen := map[ast.Node]bool{code: true}
	for i := 0; i < len(reached); i++ {
		f.inspectCrawler(reached[i], func(n ast.Node) {
			for _, declaration := range f.declarationsOf(n) {
				if !seen[declaration] {
					seen[declaration] = true
					reached = append(reached, declaration)
				}
			}
		})
	}
	return reached
}

// declarationsOf returns what a name may stand for. A method may be called through an
// interface, so it stands for every method of that name.
func (f *File) declarationsOf(n ast.Node) []ast.Node {
	name, ok := n.(*ast.Ident)
	if !ok {
		return nil
	}
	object := f.info.Uses[name]
	if declaration := f.declarations[object]; declaration != nil {
		return []ast.Node{declaration}
	}
	method, ok := object.(*types.Func)
	if !ok || method.Pkg() != f.pkg {
		return nil
	}
	var methods []ast.Node
	for _, declaration := range f.syntax.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && function.Name.Name == name.Name {
			methods = append(methods, function)
		}
	}
	return methods
}

// inspectCrawler visits the nodes of some code, apart from those of the fake site.
func (f *File) inspectCrawler(code ast.Node, visit func(ast.Node)) {
	ast.Inspect(code, func(n ast.Node) bool {
		if n == nil || f.isFakeSite(n) {
			return false
		}
		visit(n)
		return true
	})
}

// leadsTo returns a test of whether a node that matches is within reach of some code. It
// works backwards from the matches once, so that each test need only look at its own code.
func (f *File) leadsTo(matches func(ast.Node) bool) func(code ast.Node) bool {
	users := map[ast.Node][]ast.Node{}
	var queue []ast.Node
	for _, declaration := range f.declarations {
		f.inspectCrawler(declaration, func(n ast.Node) {
			if matches(n) {
				queue = append(queue, declaration)
			}
			for _, used := range f.declarationsOf(n) {
				users[used] = append(users[used], declaration)
			}
		})
	}
	leads := map[ast.Node]bool{}
	for i := 0; i < len(queue); i++ {
		if !leads[queue[i]] {
			leads[queue[i]] = true
			queue = append(queue, users[queue[i]]...)
		}
	}

	return func(code ast.Node) bool {
		found := false
		f.inspectCrawler(code, func(n ast.Node) {
			if matches(n) || slices.ContainsFunc(f.declarationsOf(n), func(used ast.Node) bool { return leads[used] }) {
				found = true
			}
		})
		return found
	}
}

func (f *File) namesFetch(n ast.Node) bool {
	name, ok := n.(*ast.Ident)
	if !ok {
		return false
	}
	_, isFunction := f.info.Uses[name].(*types.Func)
	return isFunction && strings.EqualFold(name.Name, "Fetch")
}
