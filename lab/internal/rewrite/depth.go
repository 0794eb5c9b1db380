package rewrite

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"

	"github.com/crawler/crawler/lab/internal/trial"
)

var workersName = regexp.MustCompile(`(?i)worker|concurren|parallel|thread|routine`)

// findDepths finds the expressions that give a whole program its depth.
func (f *File) findDepths() map[ast.Expr]bool {
	// A crawler that counts upwards starts at 0 or 1, and has its limit elsewhere: under
	// a name, or in a comparison. So a 1 is the limit only if nothing else is.
	given := f.givenDepths()
	if limits := f.atLeast(2, given); len(limits) > 0 {
		return limits
	}
	if limits := f.atLeast(2, f.comparedDepths()); len(limits) > 0 {
		return limits
	}
	if limits := f.atLeast(2, f.numbersBesideURL()); len(limits) == 1 { // Of several, none is sure.
		return limits
	}
	return f.atLeast(1, given)
}

// atLeast returns the integers among some expressions, without constants below least.
func (f *File) atLeast(least int64, expressions []ast.Expr) map[ast.Expr]bool {
	kept := map[ast.Expr]bool{}
	for _, e := range expressions {
		value := f.info.Types[e].Value
		if isInteger(f.info.TypeOf(e)) && (value == nil || constant.Compare(value, token.GEQ, constant.MakeInt64(least))) {
			kept[e] = true
		}
	}
	return kept
}

func isInteger(t types.Type) bool {
	basic, ok := t.(*types.Basic)
	return ok && basic.Info()&types.IsInteger != 0
}

// inspectValues visits the code that the program can reach, apart from where Go needs a constant.
func (f *File) inspectValues(visit func(ast.Node)) {
	for _, declaration := range f.reach(f.whole.entry) {
		ast.Inspect(declaration, func(n ast.Node) bool {
			switch n := n.(type) {
			case nil, *ast.ArrayType:
				return false
			case *ast.ValueSpec:
				if _, ok := f.info.Defs[n.Names[0]].(*types.Const); ok {
					return false
				}
			}
			visit(n)
			return true
		})
	}
}

// givenDepths returns the constants that have a depth's name or are given to one,
// and whatever a call that starts a crawl passes as its depth.
func (f *File) givenDepths() []ast.Expr {
	var depths []ast.Expr
	give := func(name string, value ast.Expr) {
		if trial.IsDepthName(name) && f.info.Types[value].Value != nil {
			depths = append(depths, value)
		}
	}
	f.inspectValues(func(n ast.Node) {
		switch n := n.(type) {
		case *ast.Ident:
			if object, ok := f.info.Uses[n].(*types.Const); ok && object.Pkg() == f.pkg {
				give(n.Name, n)
			}
		case *ast.CallExpr:
			for i, name := range f.parameterNames(n) {
				give(name, n.Args[i])
			}
			if name, value := f.integerFlag(n); value != nil {
				give(name, value)
			}
		case *ast.CompositeLit:
			for name, value := range f.fields(n) {
				give(name, value)
			}
		case *ast.AssignStmt:
			if n.Tok != token.ASSIGN && n.Tok != token.DEFINE {
				return
			}
		}
		for name, value := range assignments(n) {
			give(name.Name, value)
		}
	})
	for url, p := range f.whole.places {
		depths = append(depths, f.depthArguments(p.call, url)...)
	}
	return depths
}

// integerFlag returns the name and the default of the flag that a call defines, if it does.
func (f *File) integerFlag(call *ast.CallExpr) (name string, value ast.Expr) {
	arguments := f.parameterNames(call)
	if !f.names(lastName(call.Fun), "flag.Int", "flag.IntVar") || arguments == nil {
		return "", nil
	}
	at := slices.Index(arguments, "name")
	return f.stringValue(call.Args[at]), call.Args[at+1]
}

// depthArguments returns the arguments of a call that have a depth's name. If none
// has, the one after the URL is taken for the depth, as in the tour.
func (f *File) depthArguments(call *ast.CallExpr, url ast.Expr) []ast.Expr {
	var depths []ast.Expr
	names := f.parameterNames(call)
	for i, name := range names {
		if trial.IsDepthName(name) {
			depths = append(depths, call.Args[i])
		}
	}
	next := slices.Index(call.Args, url) + 1
	followsURL := next > 0 && next < len(names)
	if len(depths) == 0 && followsURL && !workersName.MatchString(names[next]) {
		depths = append(depths, call.Args[next])
	}
	return depths
}

// numbersBesideURL returns what may be a depth under any name: the other arguments of a
// call that starts a crawl, and the other fields of a struct that holds the start URL.
func (f *File) numbersBesideURL() []ast.Expr {
	var numbers []ast.Expr
	for _, p := range f.whole.places {
		for i, name := range f.parameterNames(p.call) {
			if !workersName.MatchString(name) {
				numbers = append(numbers, p.call.Args[i])
			}
		}
	}
	isStart := f.startTest()
	f.inspectValues(func(n ast.Node) {
		literal, ok := n.(*ast.CompositeLit)
		if !ok {
			return
		}
		fields := f.fields(literal)
		if !slices.ContainsFunc(slices.Collect(maps.Values(fields)), isStart) {
			return
		}
		for name, value := range fields {
			if !workersName.MatchString(name) {
				numbers = append(numbers, value)
			}
		}
	})
	return numbers
}

// parameterNames returns the name that each argument of a call is given, up to any ... parameter.
func (f *File) parameterNames(call *ast.CallExpr) []string {
	signature, ok := f.info.TypeOf(call.Fun).Underlying().(*types.Signature)
	if !ok {
		return nil
	}
	// A variable's type often leaves out the names that its function has.
	if literal, ok := f.declarations[f.info.Uses[lastName(call.Fun)]].(*ast.FuncLit); ok {
		signature = f.info.TypeOf(literal).(*types.Signature)
	}
	var names []string
	for parameter := range signature.Params().Variables() {
		names = append(names, parameter.Name())
	}
	if signature.Variadic() {
		names = names[:len(names)-1]
	}
	if len(names) > len(call.Args) { // One call gives all the arguments, as in f(g()).
		return nil
	}
	return names
}

// fields returns the values in the literal of a struct, by the names of their fields.
func (f *File) fields(literal *ast.CompositeLit) map[string]ast.Expr {
	structure, ok := pointee(f.info.TypeOf(literal)).Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	values := map[string]ast.Expr{}
	for i, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			values[types.ExprString(pair.Key)] = pair.Value
		} else {
			values[structure.Field(i).Name()] = element
		}
	}
	return values
}

// pointee returns what a pointer points to, and any other type as it is.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

// comparedDepths returns the 4 of each comparison such as depth > 4.
func (f *File) comparedDepths() []ast.Expr {
	var depths []ast.Expr
	f.inspectValues(func(n ast.Node) {
		comparison, ok := n.(*ast.BinaryExpr)
		if !ok || comparison.Op.Precedence() != token.EQL.Precedence() {
			return
		}
		name := lastName(comparison.X)
		if name != nil && trial.IsDepthName(name.Name) && f.info.Types[comparison.Y].Value != nil {
			depths = append(depths, comparison.Y)
		}
	})
	return depths
}

// isAboutDepth reports whether a node gives the depth or names one.
func (f *File) isAboutDepth(n ast.Node) bool {
	e, ok := n.(ast.Expr)
	if !ok {
		return false
	}
	name, isName := e.(*ast.Ident)
	return f.whole.depths[e] || (isName && trial.IsDepthName(name.Name))
}
