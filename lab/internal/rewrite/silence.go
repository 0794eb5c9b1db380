package rewrite

import (
	"go/ast"
	"go/types"
	"slices"
)

// silence returns the new text of a node, if it is a statement that only prints.
//
// Printing takes a lock, and the race detector sees no race between two goroutines that
// have held the same lock in turn. So a crawler that prints a lot would hide its races.
func (r *rewriter) silence(n ast.Node) (string, bool) {
	statement, ok := n.(*ast.ExprStmt)
	if !ok {
		return "", false
	}
	call, ok := statement.X.(*ast.CallExpr)
	if !ok || !r.names(lastName(call.Fun), "fmt.Print", "fmt.Printf", "fmt.Println", "log.Print", "log.Printf", "log.Println") {
		return "", false
	}
	if slices.ContainsFunc(call.Args, r.mayBeShared) {
		return "", false
	}
	// The arguments are still worked out, and the function is still named, to use its import.
	return "_lab.Silence(" + r.text(call.Fun) + ")" + r.mark(call.Lparen) + r.arguments(call, r.text), true
}

// mayBeShared reports whether printing a value may read more than the value itself.
// Printing a map reads the map, and that read can be a part of a race.
func (f *File) mayBeShared(e ast.Expr) bool {
	t := f.info.TypeOf(e)
	_, isBasic := t.(*types.Basic)
	return !isBasic && !types.Identical(t, types.Universe.Lookup("error").Type())
}
