package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// schedule returns the new text of a node, if it is an operation that must wait for its turn.
func (r *rewriter) schedule(n ast.Node) (string, bool) {
	switch n := n.(type) {
	case *ast.GoStmt:
		return r.goStatement(n), true
	case *ast.SendStmt:
		return fmt.Sprintf("_lab.Send(%d, %s)(%s)", r.line(n.Pos()), r.text(n.Chan), r.text(n.Value)), true
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			return fmt.Sprintf("<-_lab.Recv(%d, %s)", r.line(n.Pos()), r.text(n.X)), true
		}
	case *ast.SelectStmt:
		if len(n.Body.List) == 0 {
			return "for { _lab.Forever() }", true
		}
		r.selectCases(n)
	case *ast.RangeStmt:
		switch r.shape(n.X).(type) {
		case *types.Chan:
			r.set(n.X, fmt.Sprintf("_lab.Range(%d, %s)", r.line(n.Pos()), r.text(n.X)))
		case *types.Map:
			r.set(n.X, "_lab.All("+r.text(n.X)+")")
		}
	case *ast.ForStmt:
		if n.Post == nil || n.Cond == nil {
			r.set(n.Body, "{ _lab.Loop();"+r.between(n.Body, n.Body.Lbrace+1, n.Body.End()))
		}
	case *ast.CallExpr:
		r.builtin(n)
	case *ast.SelectorExpr:
		return r.selector(n)
	case *ast.Ident: // The name may come from a dot import.
		if name := standIn(r.info.Uses[n]); name != "" {
			return name, true
		}
	}
	return "", false
}

// shape returns the underlying type of an expression. For a type parameter it
// returns that of the first type in its constraint.
func (r *rewriter) shape(e ast.Expr) types.Type {
	t := r.info.TypeOf(e)
	if _, generic := t.(*types.TypeParam); !generic {
		return t.Underlying()
	}
	for {
		switch u := t.Underlying().(type) {
		case *types.Union:
			t = u.Term(0).Type()
		case *types.Interface:
			if u.NumEmbeddeds() == 0 {
				return u
			}
			t = u.EmbeddedType(0)
		default:
			return u
		}
	}
}

func (r *rewriter) builtin(call *ast.CallExpr) {
	name, ok := ast.Unparen(call.Fun).(*ast.Ident)
	if !ok || !r.info.Types[call.Fun].IsBuiltin() {
		return
	}
	switch name.Name {
	case "close":
		r.set(call.Fun, "_lab.Close")
	case "len":
		if _, ok := r.shape(call.Args[0]).(*types.Chan); ok {
			r.set(call.Fun, "_lab.Len")
		}
	}
}

func (r *rewriter) selectCases(s *ast.SelectStmt) {
	var cases []ast.Stmt
	for _, clause := range s.Body.List {
		if comm := clause.(*ast.CommClause).Comm; comm != nil {
			cases = append(cases, comm)
		}
	}
	for i, comm := range cases {
		which := fmt.Sprintf("_lab.Select{Line: %d, Cases: %d, Default: %t, Last: %t}",
			r.line(s.Pos()), len(cases), len(cases) < len(s.Body.List), i == len(cases)-1)
		var receive ast.Expr
		switch comm := comm.(type) {
		case *ast.SendStmt:
			r.set(comm, fmt.Sprintf("<-_lab.SendCase(%s, %s)(%s)", which, r.text(comm.Chan), r.text(comm.Value)))
			continue
		case *ast.ExprStmt:
			receive = comm.X
		case *ast.AssignStmt:
			receive = comm.Rhs[0]
		}
		r.set(receive, fmt.Sprintf("<-_lab.RecvCase(%s, %s)", which, r.text(ast.Unparen(receive).(*ast.UnaryExpr).X)))
	}
}

func (r *rewriter) goStatement(s *ast.GoStmt) string {
	call := s.Call
	if r.isValue(call.Fun) {
		return "go _lab.Go(" + r.text(call.Fun) + ")" + r.mark(call.Lparen) + r.arguments(call, r.text)
	}
	// A built-in or generic function cannot be passed to Go. It is called from a
	// closure, with its arguments worked out first as the go statement would.
	r.builtin(call)
	setup := ""
	arguments := r.arguments(call, func(arg ast.Node) string {
		if r.isLiteral(arg.(ast.Expr)) {
			return r.text(arg)
		}
		names := []string{fmt.Sprint("_lab", arg.Pos())}
		if results, ok := r.info.TypeOf(arg.(ast.Expr)).(*types.Tuple); ok {
			for i := 1; i < results.Len(); i++ {
				names = append(names, fmt.Sprint(names[0], "_", i))
			}
		}
		setup += strings.Join(names, ", ") + " := " + r.text(arg) + "; "
		return strings.Join(names, ", ")
	})
	return "{ " + setup + "go _lab.Go(func() { " + r.text(call.Fun) + arguments + " })() }"
}

func (r *rewriter) arguments(call *ast.CallExpr, text func(ast.Node) string) string {
	var args []string
	for _, arg := range call.Args {
		args = append(args, text(arg))
	}
	if call.Ellipsis.IsValid() {
		return "(" + strings.Join(args, ", ") + "...)"
	}
	return "(" + strings.Join(args, ", ") + ")"
}

// isValue reports whether a function that is called could also be passed as it is.
func (r *rewriter) isValue(function ast.Expr) bool {
	switch f := ast.Unparen(function).(type) {
	case *ast.IndexExpr:
		return r.isValue(f.X)
	case *ast.IndexListExpr:
		return false
	case *ast.SelectorExpr:
		return r.isValue(f.Sel)
	case *ast.Ident:
		_, generic := r.info.Instances[f]
		return !generic && !r.info.Types[f].IsBuiltin()
	}
	return true
}

func (r *rewriter) isLiteral(e ast.Expr) bool {
	return r.info.Types[e].Value != nil || r.info.Types[e].IsNil()
}

func (r *rewriter) selector(s *ast.SelectorExpr) (string, bool) {
	object := r.info.Uses[s.Sel]
	if name := standIn(object); name != "" {
		return name, true
	}
	function, ok := object.(*types.Func)
	if !ok || function.Pkg() == nil {
		return "", false
	}
	name := function.FullName()
	switch {
	case name == "(*sync.Map).Range":
		return fmt.Sprintf("_lab.Op(%q, _lab.InOrder(%s))", "Range on a sync.Map", r.inside(s)), true
	case strings.HasPrefix(name, "(*sync.Map)."):
		return fmt.Sprintf("_lab.MapOp(%q, %s)", function.Name(), r.inside(s)), true
	case function.Pkg().Path() == "sync/atomic":
		return fmt.Sprintf("_lab.Op(%q, %s)", "an atomic "+function.Name(), r.inside(s)), true
	}
	return "", false
}

// standIn returns what replaces a name of the standard library, or "".
func standIn(object types.Object) string {
	if object == nil || object.Pkg() == nil || object.Parent() != object.Pkg().Scope() {
		return ""
	}
	path := object.Pkg().Path()
	name := object.Name()
	full := path + "." + name
	_, isFunction := object.(*types.Func)
	switch {
	case path == "sync" && !slices.Contains([]string{"Map", "Pool", "Locker"}, name):
		return "_lab." + name
	case slices.Contains([]string{
		"time.Sleep", "time.AfterFunc", "os.Exit", "log.Fatal", "log.Fatalf", "maps.All", "maps.Keys", "maps.Values",
		"runtime.Gosched", "runtime.NumGoroutine", "runtime.NumCPU", "runtime.GOMAXPROCS", "math/rand/v2.N",
	}, full):
		return "_lab." + name
	case full == "log.Fatalln":
		return "_lab.Fatal"
	case full == "reflect.Select":
		return "_lab.ReflectSelect"
	case full == "context.AfterFunc":
		return "_lab.AfterContext"
	case path == "math/rand" && isFunction && !strings.HasPrefix(name, "New"):
		return "_lab.OldRand()." + name
	case path == "math/rand/v2" && isFunction && !strings.HasPrefix(name, "New"):
		return "_lab.Rand()." + name
	}
	return ""
}
