package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/internal/cellib"
)

// An explanation has room for so many items of a list, items with their reasons, problems of the world, and lines.
const (
	mostListed   = 5
	mostJudged   = 3
	mostProblems = 12
	mostLines    = 40
)

// Explain says why a condition has its present value, or why an expression has none: the clauses that decided it, the
// values that they read, and the items that came nearest. It withholds the values of Secrets.
func (x *Expression) Explain() string {
	value, err := x.eval()
	if x.env.view.world == nil || x.tooCostly != nil {
		return fmt.Sprintf("it cannot be evaluated: %v\n", err)
	}
	for _, name := range x.variablesUsed() {
		if _, ok := x.env.view.ResolveName(name); !ok {
			return name + " has not been remembered yet\n"
		}
	}
	var lines []string
	explanation{parts: x.parts(), lines: &lines, in: x.env.view, room: mostJudged}.why(x.ast.NativeRep().Expr(), value != types.True)
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], "...")
	}
	return strings.Join(lines, "\n") + "\n"
}

// explanation writes at one depth, with the variables of the loops around it.
type explanation struct {
	*parts
	lines  *[]string
	indent string
	in     interpreter.Activation
	// room is for how many items of a loop it gives reasons.
	room int
}

// say writes a line, and returns the explanation of what belongs under it.
func (x explanation) say(format string, arguments ...any) explanation {
	*x.lines = append(*x.lines, x.indent+fmt.Sprintf(format, arguments...))
	x.indent += "  "
	return x
}

// why explains that a condition is not what is wanted.
func (x explanation) why(e ast.Expr, want bool) {
	call := e.AsCall()
	switch call.FunctionName() {
	case operators.LogicalNot:
		x.why(call.Args()[0], !want)
		return
	case operators.LogicalAnd, operators.LogicalOr:
		// If the whole has a value, a clause without one was guarded by another.
		guarded := !types.IsError(x.eval(e, x.in))
		for _, clause := range call.Args() {
			if value := x.eval(clause, x.in); value != types.Bool(want) && (!guarded || !types.IsError(value)) {
				x.why(clause, want)
			}
		}
		return
	case operators.Conditional:
		if test, ok := x.eval(call.Args()[0], x.in).(types.Bool); ok {
			x.why(call.Args()[0], !bool(test))
			x.why(branch(call, test), want)
			return
		}
	}
	if c := e.AsComprehension(); isBind(e) {
		x.in = x.bind(x.in, c.AccuVar(), x.eval(c.AccuInit(), x.in), x.shown(c.AccuInit(), x.in))
		x.why(c.Result(), want)
	} else if l, ok := x.loopOf(e, x.in); ok && l.kind != filters {
		x.whyLoop(l, want)
	} else {
		x.whyClause(e)
	}
}

func (x explanation) whyClause(e ast.Expr) {
	switch value := x.shown(e, x.in); {
	case types.IsError(value):
		x.say("%s cannot be evaluated: %v", x.text(e), value).reads(e, false)
	case e.AsIdent() == "healthy" && value == types.False:
		x.say("healthy is false").list(x.env.view.world.Problems(), mostProblems)
	case e.Kind() != ast.LiteralKind || len(*x.lines) == 0:
		x.say("%s is %s", x.text(e), brief(value)).reads(e, x.wantsFewer(e))
	}
}

// wantsFewer reports whether a clause compares a size with a number that it has passed.
func (x explanation) wantsFewer(e ast.Expr) bool {
	sides := e.AsCall().Args()
	if len(sides) != 2 || sides[0].AsCall().FunctionName() != overloads.Size {
		return false
	}
	size, _ := x.eval(sides[0], x.in).(types.Int)
	bound, _ := x.eval(sides[1], x.in).(types.Int)
	return size > bound || size == bound && e.AsCall().FunctionName() == operators.Less
}

func (x explanation) whyLoop(l loopOver, want bool) {
	over, needed := x.text(l.IterRange()), l.kind != forAll
	// The deciding items are those that satisfy exists, or that break all.
	deciding, others := x.split(l, x.in, needed)
	switch {
	case len(l.items) == 0:
		x.say("%s is empty", over).source(l.IterRange(), false)
	case l.kind == forOne && len(deciding) > 0, l.kind == forSome && !want && len(deciding) > 0:
		x.say("%s holds for %d of %d in %s:", x.text(l.test), len(deciding), len(l.items), over).judge(l, deciding, false)
	case l.kind == forAll && want && len(deciding) > 0:
		x.say("%s fails for %d of %d in %s:", x.text(l.test), len(deciding), len(l.items), over).judge(l, deciding, true)
	case want != needed:
		// Nothing decides against it, so the test has no value for some.
		broken := slices.DeleteFunc(others, func(item ref.Val) bool { return !types.IsError(x.eval(l.test, x.each(l, x.in, item))) })
		x.say("%s cannot be evaluated for %d of %d in %s:", x.text(l.test), len(broken), len(l.items), over).judge(l, broken, !needed)
	default:
		x.say("%s is %t for none of %d in %s; the nearest:", x.text(l.test), needed, len(l.items), over).nearest(l, others, needed)
	}
}

// nearest judges the items that come closest to what is wanted of them, and among equals the last.
func (x explanation) nearest(l loopOver, items []ref.Val, want bool) {
	type scored struct {
		item  ref.Val
		score float64
	}
	var ranking []scored
	for _, item := range slices.Backward(items) {
		ranking = append(ranking, scored{item, x.closeness(l.test, x.each(l, x.in, item), want)})
	}
	slices.SortStableFunc(ranking, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	x.judge(l, each(ranking, func(s scored) ref.Val { return s.item }), want)
}

// judge says of the first few items why the loop's test is not what is wanted. Those that read alike count as one.
func (x explanation) judge(l loopOver, items []ref.Val, want bool) {
	hide := x.hider(l.IterRange(), x.in)
	names, counts := each(items, func(item ref.Val) string { return describe(hide(item)) }), map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	for i, room := 0, x.room; i < len(items) && room > 0; i++ {
		if counts[names[i]] == 0 {
			continue
		}
		under := x.say("%s", repeated(names[i], counts[names[i]]))
		under.in, under.room = x.bind(x.in, l.IterVar(), items[i], hide(items[i])), 1
		under.why(l.test, want)
		counts[names[i]], room = 0, room-1
	}
}

// reads shows the values of an expression's operands.
func (x explanation) reads(e ast.Expr, fewer bool) {
	for _, operand := range operandsOf(e) {
		value := x.shown(operand, x.in)
		_, isItem := value.(*cellib.Item)
		switch function := operand.AsCall().FunctionName(); {
		case isConstant(operand), isItem && operand.Kind() == ast.IdentKind && !slices.Contains(x.env.names, operand.AsIdent()):
			// The clause shows the one, and the line above it a loop's item.
		case types.IsError(value):
			x.reads(operand, fewer)
		case cellib.AsList(value) != nil:
			x.say("%s has %d", x.text(operand), len(cellib.AsList(value).Items)).items(operand, fewer)
		case function == overloads.Size:
			x.say("%s = %s", x.text(operand), brief(value)).items(operandsOf(operand)[0], fewer)
		case function == operators.Add, function == operators.Subtract, function == "since",
			operand.AsSelect().Operand().AsCall().FunctionName() != "":
			x.say("%s = %s", x.text(operand), brief(value)).reads(operand, fewer)
		default:
			x.say("%s = %s", x.text(operand), brief(value))
		}
	}
}

// items shows the end of a list, and what a filter has kept out of it.
func (x explanation) items(e ast.Expr, fewer bool) {
	if list := cellib.AsList(x.shown(e, x.in)); list != nil {
		x.list(each(list.Items, describe), mostListed)
		if l, ok := x.loopOf(e, x.in); len(list.Items) == 0 || ok && l.kind == filters {
			x.source(e, fewer)
		}
	}
}

// source shows what a list was picked from, unless it is too long already.
func (x explanation) source(e ast.Expr, fewer bool) {
	l, ok := x.loopOf(e, x.in)
	if cluster := map[string]string{"log": cellib.Management, "workload.log": cellib.Workload}[e.AsCall().FunctionName()]; cluster != "" {
		x.nearestLine(cluster, e.AsCall().Args())
	} else if !ok || len(l.items) == 0 {
		x.reads(e, fewer)
	} else if _, others := x.split(l, x.in, true); !fewer && len(others) > 0 {
		x.say("it leaves out %d of %d in %s; the nearest:", len(others), len(l.items), x.text(l.IterRange())).nearest(l, others, true)
	}
}

// nearestLine is for a search of a log that has found nothing.
func (x explanation) nearestLine(cluster string, arguments []ast.Expr) {
	search := cellib.Call{Args: each(arguments, func(e ast.Expr) ref.Val { return x.eval(e, x.in) })}
	lines := each(x.env.view.Log(cluster, search.Text(0), "").Items, func(line ref.Val) string { return line.(*cellib.Item).Name })
	if nearest := NearestLine(lines, search.Text(1)); nearest != "" {
		x.say("the nearest of %d lines: %s", len(lines), clip(nearest))
	}
}

// list writes the last few lines that differ.
func (x explanation) list(lines []string, most int) {
	var last []string
	counts, left := map[string]int{}, len(lines)
	for _, line := range slices.Backward(lines) {
		if counts[line]++; counts[line] == 1 && len(last) < most {
			last = append(last, line)
		}
	}
	for _, line := range slices.Backward(last) {
		x.say("%s", repeated(line, counts[line]))
		left -= counts[line]
	}
	if left > 0 {
		x.say("and %d more", left)
	}
}

func repeated(line string, times int) string {
	if times == 1 {
		return line
	}
	return fmt.Sprintf("%s (%d times)", line, times)
}
