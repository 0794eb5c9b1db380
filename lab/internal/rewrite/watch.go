package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/crawler/crawler/lab/internal/trial"
)

// The changes in this file let package sched watch the program, so that it can name a
// cause and draw a picture. None of them gives up the turn, so they change no schedule.

// watch returns the new text of a node, if it is one that is watched.
func (r *rewriter) watch(n ast.Node) (string, bool) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		r.watchFunction(n.Type, n.Body)
	case *ast.FuncLit:
		r.watchFunction(n.Type, n.Body)
	case *ast.ReturnStmt:
		return fmt.Sprintf("{ _lab.Returns(%d); %s }", r.line(n.Pos()), r.inside(n)), true
	case *ast.AssignStmt:
		return r.watchAssignment(n)
	case *ast.IncDecStmt:
		r.watchUpdate(n.X)
	case *ast.IndexExpr:
		if r.maySeeURL(n) {
			return fmt.Sprintf("_lab.Look(%s, %s)(%s)[true]", r.access(n), r.text(n.X), r.text(n.Index)), true
		}
	}
	return "", false
}

// watchFunction has a function say which page it works on, and where it ends.
func (r *rewriter) watchFunction(signature *ast.FuncType, body *ast.BlockStmt) {
	if _, replaced := r.special[body]; replaced || body == nil {
		return
	}
	var first, last string
	if task := r.task(signature); task != "" && r.mayFetch(body) {
		first = "defer _lab.Enter(" + task + ")();"
	}
	if signature.Results.NumFields() == 0 {
		last = fmt.Sprintf("; _lab.Returns(%d)", r.line(body.Rbrace))
	}
	r.set(body, "{"+first+r.between(body, body.Lbrace+1, body.Rbrace)+last+"}")
}

// task returns the arguments for Enter: a function's first string, and its depth if it has one.
func (r *rewriter) task(signature *ast.FuncType) string {
	var url, depth string
	for _, field := range signature.Params.List {
		t := r.info.TypeOf(field.Type)
		for _, name := range field.Names {
			switch {
			case t == nil || name.Name == "_":
			case url == "" && isString(t):
				url = name.Name
			case depth == "" && isInteger(t) && trial.IsDepthName(name.Name):
				depth = ", " + name.Name
			}
		}
	}
	if url == "" {
		return ""
	}
	return url + depth
}

// maySeeURL reports whether an expression uses a map whose keys could be URLs.
func (r *rewriter) maySeeURL(index *ast.IndexExpr) bool {
	t := r.info.TypeOf(index.X)
	if t == nil {
		return false
	}
	m, ok := t.Underlying().(*types.Map)
	return ok && (isString(m.Key().Underlying()) || types.IsInterface(m.Key()))
}

// access returns the code for a sched.Access.
func (r *rewriter) access(index *ast.IndexExpr) string {
	return fmt.Sprintf("(_lab.Access{Line: %d, Name: %q})", r.line(index.Pos()), types.ExprString(index.X))
}

func (r *rewriter) watchAssignment(s *ast.AssignStmt) (string, bool) {
	index, ok := ast.Unparen(s.Lhs[0]).(*ast.IndexExpr)
	_, isSelectCase := r.special[s.Rhs[0]] // That must stay an assignment.
	isPlain := len(s.Lhs) == 1 && s.Tok == token.ASSIGN && !isSelectCase
	if ok && isPlain && r.maySeeURL(index) {
		return fmt.Sprintf("_lab.Store(%s, %s)(%s, %s)", r.access(index), r.text(index.X), r.text(index.Index), r.text(s.Rhs[0])), true
	}
	for _, target := range s.Lhs {
		r.watchUpdate(target)
	}
	return "", false
}

// watchUpdate keeps an element of a map as something that can be assigned to, as in
// m[k]++. That names the key twice, so it is watched only if the key is a plain name.
func (r *rewriter) watchUpdate(target ast.Expr) {
	index, ok := ast.Unparen(target).(*ast.IndexExpr)
	if !ok || !r.maySeeURL(index) {
		return
	}
	key, ok := index.Index.(*ast.Ident)
	if !ok {
		r.set(index, r.inside(index))
		return
	}
	r.set(index, fmt.Sprintf("_lab.Update(%s, %s, %s)[%[3]s]", r.access(index), r.text(index.X), key.Name))
}
