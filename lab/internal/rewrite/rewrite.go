package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A rewriter copies the student's text, and replaces the parts that package sched
// must know about.
type rewriter struct {
	*File
	scheduled bool // Whether the program is for package sched, and not package free.
	inits     int  // The number of init functions so far.
	// special has the text for a node whose parent decides what it becomes.
	special map[ast.Node]string
}

// mark tells the compiler which of the student's lines the next text is from.
func (r *rewriter) mark(pos token.Pos) string {
	return fmt.Sprintf(" /*line %s:%d*/", trial.Source, r.line(pos))
}

func (r *rewriter) original(from, to token.Pos) string {
	file := r.fset.File(from)
	return string(r.source[file.Offset(from):file.Offset(to)])
}

// text returns a node, rewritten.
func (r *rewriter) text(n ast.Node) string {
	if text, ok := r.replace(n); ok {
		return r.mark(n.Pos()) + text
	}
	return r.mark(n.Pos()) + r.inside(n)
}

// inside returns a node with only what is below it rewritten.
func (r *rewriter) inside(n ast.Node) string { return r.between(n, n.Pos(), r.end(n)) }

// end returns where a node ends. The parser drops carriage returns from a raw
// string, so the length of its value does not tell.
func (r *rewriter) end(n ast.Node) token.Pos {
	end := n.End()
	ast.Inspect(n, func(child ast.Node) bool {
		if literal, ok := child.(*ast.BasicLit); ok && literal.Value[0] == '`' {
			length := strings.IndexByte(r.original(literal.Pos()+1, r.syntax.FileEnd), '`') + len("``")
			end = max(end, literal.Pos()+token.Pos(length))
		}
		return child != nil && child.End() == n.End()
	})
	return end
}

// between returns a stretch of a node, with the nodes below it rewritten.
func (r *rewriter) between(parent ast.Node, from, to token.Pos) string {
	var b strings.Builder
	ast.Inspect(parent, func(n ast.Node) bool {
		if n == nil || n == parent {
			return true
		}
		text, ok := r.replace(n)
		if ok {
			b.WriteString(r.original(from, n.Pos()) + text + r.mark(r.end(n)))
			from = r.end(n)
		}
		return !ok
	})
	return b.String() + r.original(from, to)
}

// set decides what a node becomes when the rewriter gets to it.
func (r *rewriter) set(n ast.Node, text string) {
	if r.special == nil {
		r.special = map[ast.Node]string{}
	}
	r.special[n] = text
}

// replace returns the new text of a node, if it is one that changes.
func (r *rewriter) replace(n ast.Node) (string, bool) {
	if text, ok := r.special[n]; ok {
		delete(r.special, n) // The value of a global variable is rewritten twice.
		return text, true
	}
	if decl, ok := n.(*ast.FuncDecl); ok && decl.Recv == nil {
		r.rename(decl.Name)
	}
	if r.whole != nil {
		if text, ok := r.tieToLab(n); ok {
			return text, true
		}
	}
	if !r.scheduled {
		return r.silence(n)
	}
	if text, ok := r.watch(n); ok {
		return text, true
	}
	return r.schedule(n)
}

// rename takes main out of the way, and turns each init into a plain function.
func (r *rewriter) rename(name *ast.Ident) {
	switch {
	case name.Name == "main":
		r.set(name, "_labMain")
	case name.Name == "init" && r.scheduled:
		r.inits++
		r.set(name, fmt.Sprint("_labInit", r.inits))
	}
}
