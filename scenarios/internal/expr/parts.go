package expr

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/internal/cellib"
)

// parts evaluates the parts of an expression, each by itself.
type parts struct {
	*Expression
	options  []cel.ProgramOption
	programs map[int64]cel.Program
	// spent is the cost so far. A part that the whole never reached may cost any amount.
	spent uint64
}

func (x *Expression) parts() *parts {
	options, _ := x.env.costOptions(x.ast) // It has compiled.
	return &parts{Expression: x, options: options, programs: map[int64]cel.Program{}}
}

// eval returns an error as a value.
func (p *parts) eval(e ast.Expr, in interpreter.Activation) ref.Val {
	if p.spent > 4*maxCost {
		return types.NewErr("it costs too much to explain")
	}
	if p.programs[e.ID()] == nil {
		whole := p.ast.NativeRep()
		run, err := p.env.cel.PlanProgram(ast.NewCheckedAST(ast.NewAST(e, whole.SourceInfo()), whole.TypeMap(), whole.ReferenceMap()), p.options...)
		if err != nil {
			return types.WrapErr(err)
		}
		p.programs[e.ID()] = run
	}
	value, details, err := p.programs[e.ID()].Eval(in)
	if cost := details.ActualCost(); cost != nil {
		p.spent += *cost
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}

func (p *parts) text(e ast.Expr) string {
	return clip(unparse(e, p.ast.NativeRep().SourceInfo()))
}

// binding adds a variable to those in scope.
type binding struct {
	interpreter.Activation
	view         *view
	name         string
	value, shown ref.Val
}

func (p *parts) bind(in interpreter.Activation, name string, value, shown ref.Val) binding {
	return binding{in, p.env.view, name, value, shown}
}

func (b binding) ResolveName(name string) (any, bool) {
	switch {
	case name != b.name:
		return b.Activation.ResolveName(name)
	case b.view.withholding:
		return b.shown, true
	}
	return b.value, true
}

// isBind knows cel.bind by what it expands to.
func isBind(e ast.Expr) bool {
	return e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterVar() == "#unused"
}

type loopKind int

const (
	forAll loopKind = iota
	forSome
	forOne
	filters
)

// loopOver is a loop that puts each item of a list, or each key of a map, to a test.
type loopOver struct {
	ast.ComprehensionExpr
	kind  loopKind
	test  ast.Expr
	items []ref.Val
}

// loopOf knows all, exists, exists_one and filter by what they expand to.
func (p *parts) loopOf(e ast.Expr, in interpreter.Activation) (l loopOver, ok bool) {
	if e.Kind() != ast.ComprehensionKind {
		return l, false
	}
	l.ComprehensionExpr = e.AsComprehension()
	switch step := l.LoopStep().AsCall(); step.FunctionName() {
	case operators.LogicalAnd:
		l.kind, l.test = forAll, step.Args()[1]
	case operators.LogicalOr:
		l.kind, l.test = forSome, step.Args()[1]
	case operators.Conditional:
		if l.kind, l.test = forOne, step.Args()[0]; l.AccuInit().Kind() == ast.ListKind {
			l.kind = filters
		}
	default:
		return l, false
	}
	l.items, ok = itemsOf(p.eval(l.IterRange(), in))
	return l, ok
}

// each binds a loop's variable, for a test whose values are not shown.
func (p *parts) each(l loopOver, in interpreter.Activation, item ref.Val) binding {
	return p.bind(in, l.IterVar(), item, withheld)
}

// split returns the items for which a loop's test has the value, and the others.
func (p *parts) split(l loopOver, in interpreter.Activation, value bool) (with, others []ref.Val) {
	for _, item := range l.items {
		if p.eval(l.test, p.each(l, in, item)) == types.Bool(value) {
			with = append(with, item)
		} else {
			others = append(others, item)
		}
	}
	return with, others
}

// closeness is 1 for a condition that is what is wanted, and else grows with the share of its clauses that are.
func (p *parts) closeness(e ast.Expr, in interpreter.Activation, want bool) (score float64) {
	if p.eval(e, in) == types.Bool(want) {
		return 1
	}
	call := e.AsCall()
	switch function := call.FunctionName(); function {
	case operators.LogicalNot:
		return p.closeness(call.Args()[0], in, !want)
	case operators.LogicalAnd, operators.LogicalOr:
		scores := each(clausesOf(e, function), func(clause ast.Expr) float64 { return p.closeness(clause, in, want) })
		if want == (function == operators.LogicalOr) {
			return slices.Max(scores)
		}
		for _, share := range scores {
			score += share / float64(len(scores))
		}
	case operators.Equals, overloads.Contains, overloads.StartsWith, overloads.EndsWith:
		got, _ := p.eval(operandsOf(e)[0], in).(types.String)
		sought, _ := p.eval(operandsOf(e)[1], in).(types.String)
		if want {
			// Similar text only orders the items that meet as many clauses.
			return similarity(string(got), string(sought)) / 10
		}
	}
	if l, ok := p.loopOf(e, in); ok && l.kind == forSome && want {
		for _, item := range l.items {
			score = max(score, p.closeness(l.test, p.each(l, in, item), true))
		}
	}
	return score
}

// similarity is between 0 and 1. It compares a phrase by its words, and a name by its letters.
func similarity(got, sought string) (score float64) {
	const longestName = 253
	words, length := strings.Fields(sought), max(len(got), len(sought), 1)
	if len(words) < 2 && length <= longestName {
		return 1 - float64(levenshtein.ComputeDistance(got, sought))/float64(length)
	}
	for _, word := range words {
		if strings.Contains(got, word) {
			score += 1 / float64(len(words))
		}
	}
	return score
}

// NearestLine returns the last of the lines that are most like the text, or "" if none has anything in common with it.
func NearestLine(lines []string, text string) (nearest string) {
	best := 0.0
	for _, line := range slices.Backward(lines) {
		if score := similarity(line, text); score > best {
			nearest, best = line, score
		}
	}
	return nearest
}

// clausesOf flattens a chain of one operator.
func clausesOf(e ast.Expr, operator string) (clauses []ast.Expr) {
	if e.AsCall().FunctionName() != operator {
		return []ast.Expr{e}
	}
	for _, side := range e.AsCall().Args() {
		clauses = append(clauses, clausesOf(side, operator)...)
	}
	return clauses
}

func branch(conditional ast.CallExpr, test types.Bool) ast.Expr {
	if test {
		return conditional.Args()[1]
	}
	return conditional.Args()[2]
}

// operandsOf returns the parts of an expression that need no variable of its own.
func operandsOf(e ast.Expr) []ast.Expr {
	switch call := e.AsCall(); {
	case e.Kind() == ast.SelectKind:
		return []ast.Expr{e.AsSelect().Operand()}
	case isBind(e):
		return []ast.Expr{e.AsComprehension().AccuInit()}
	case e.Kind() == ast.ComprehensionKind:
		return []ast.Expr{e.AsComprehension().IterRange()}
	case call.IsMemberFunction():
		return append([]ast.Expr{call.Target()}, call.Args()...)
	default:
		return call.Args()
	}
}

// isConstant reports whether an expression reads nothing of the world.
func isConstant(e ast.Expr) bool {
	constant, functions := true, cellib.Functions()
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		_, ours := functions[part.AsCall().FunctionName()]
		constant = constant && part.Kind() != ast.IdentKind && !ours && part.AsCall().FunctionName() != "file"
	}))
	return constant
}
