package expr

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/parser"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

// inspection follows each value in an expression back to its places in the world. To CEL an object is any map, in
// which a misspelt name is merely absent.
type inspection struct {
	Scope
	source *ast.SourceInfo

	mistakes []error
	// neverFilled says why each of the lists that it reads is empty in every world of this shape.
	neverFilled []error
	// loops and names are what only a run can judge.
	loops []loop
	names []usedName
}

// loop is one that a claim would survive if it had nothing to go over.
type loop struct {
	over string
	// each and end are the nodes that are evaluated for each item, and after the last.
	each, end int64
}

// usedName is text that should turn up in one of the places: as a key if isKey is set, and else as the value.
type usedName struct {
	text   string
	places places
	isKey  bool
}

// sense says whether a part of a claim helps it by being true, by being false, or either.
type sense int

const (
	negative sense = iota - 1
	either
	positive
)

// variables are those in scope, beside the world's.
type variables map[string]places

func (v variables) with(name string, value places) variables {
	next := maps.Clone(v)
	next[name] = value
	return next
}

func (x *Expression) inspect(scope Scope, more variables) (*inspection, places) {
	tree, in := x.ast.NativeRep(), variables{}
	maps.Copy(in, x.env.origins)
	maps.Copy(in, more)
	i := &inspection{Scope: scope, source: tree.SourceInfo()}
	return i, i.walk(tree.Expr(), in, positive)
}

// CheckNames returns an error, with a suggestion, if the expression has a field, a condition, a client or another name
// that no world of the scope can have. of are the resources that self, object and oldObject can be.
func (x *Expression) CheckNames(scope Scope, of ...string) error {
	var subject places
	for _, resource := range of {
		subject = subject.and(scope.objects(sim.Management, resource).items())
	}
	i, _ := x.inspect(scope, variables{cellib.Self: subject, "object": subject, "oldObject": subject})
	return cmp.Or(i.mistakes...)
}

// CheckLists returns an error if the expression loops over a list that no world of the scope fills, or reads nothing else.
func (x *Expression) CheckLists(scope Scope) error {
	i, _ := x.inspect(scope, nil)
	var reasons []string
	for _, name := range x.variablesUsed() {
		reasons = append(reasons, scope.whyEmpty(scope.variable(name)[0]))
	}
	if slices.Sort(reasons); len(reasons) > 0 && reasons[0] != "" {
		return errors.New(reasons[0])
	}
	return cmp.Or(i.neverFilled...)
}

// DeclareAs lets CheckNames follow a variable that a step will remember back to this expression.
func (x *Expression) DeclareAs(scope Scope, name string) {
	_, value := x.inspect(scope, nil)
	x.env.origins[name] = x.env.origins[name].and(value)
}

func (i *inspection) walk(e ast.Expr, in variables, s sense) places {
	switch e.Kind() {
	case ast.IdentKind:
		if value, ok := in[e.AsIdent()]; ok {
			return value
		}
		return i.variable(e.AsIdent())
	case ast.SelectKind:
		return i.field(i.walk(e.AsSelect().Operand(), in, either), e.AsSelect().FieldName())
	case ast.ListKind:
		var items places
		for _, item := range e.AsList().Elements() {
			items = items.and(i.walk(item, in, either))
		}
		return items.inList()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			i.walk(entry.AsMapEntry().Key(), in, either)
			i.walk(entry.AsMapEntry().Value(), in, either)
		}
	case ast.ComprehensionKind:
		return i.comprehension(e.AsComprehension(), in, s)
	case ast.CallKind:
		return i.call(e, in, s)
	}
	return nowhere()
}

// comprehension is what all, exists, filter, map and cel.bind expand to.
func (i *inspection) comprehension(c ast.ComprehensionExpr, in variables, s sense) places {
	over := i.walk(c.IterRange(), in, either)
	in = in.with(c.AccuVar(), i.walk(c.AccuInit(), in, either))
	if c.IterVar() == "#unused" {
		return i.walk(c.Result(), in, s)
	}
	// With nothing to go over exists is false, which cannot help a claim that wants it true.
	if isExists := c.LoopStep().AsCall().FunctionName() == operators.LogicalOr; !isExists || s != positive {
		i.loops = append(i.loops, loop{over: i.text(c.IterRange()), each: c.LoopCondition().ID(), end: c.Result().ID()})
		if reasons := each(over, i.whyEmpty); len(reasons) > 0 && !slices.Contains(reasons, "") {
			i.neverFilled = append(i.neverFilled, errors.New(reasons[0]))
		}
	}
	return i.walk(c.LoopStep(), in.with(c.IterVar(), over.items()), s)
}

func (i *inspection) text(e ast.Expr) string { return unparse(e, i.source) }

func unparse(e ast.Expr, source *ast.SourceInfo) string {
	text, _ := parser.Unparse(e, source, parser.WrapOnColumn(1<<16))
	return cmp.Or(text, "a list")
}

func (i *inspection) call(e ast.Expr, in variables, s sense) places {
	function, operands := e.AsCall().FunctionName(), e.AsCall().Args()
	if e.AsCall().IsMemberFunction() {
		operands = append([]ast.Expr{e.AsCall().Target()}, operands...)
	}
	inner := map[string]sense{operators.LogicalAnd: s, operators.LogicalOr: s, operators.LogicalNot: -s}[function]
	values := each(operands, func(operand ast.Expr) places { return i.walk(operand, in, inner) })
	if len(operands) == 0 {
		return nowhere()
	}
	last, isText := literal(operands[len(operands)-1])
	switch function {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if isText {
			return i.field(values[0], last)
		} else if values[0].areLists() {
			return values[0].items()
		}
	case operators.Equals, operators.NotEquals:
		i.compare(values[0], operands[1])
		i.compare(values[1], operands[0])
	case operators.In:
		i.membership(operands[0], values[0], operands[1], values[1])
	case operators.Conditional:
		return values[1].and(values[2])
	case operators.Add:
		if both := values[0].and(values[1]); both.areLists() {
			return both
		}
	case "orValue", "or", "value", "optional.of", "sort", "@sortByAssociatedKeys", "slice", "distinct", "reverse", "named", "known", "matching", "within", "after":
		return values[0]
	case "where":
		if path, ok := literal(operands[1]); ok {
			field := values[0].items()
			for name := range strings.SplitSeq(path, ".") {
				field = i.field(field, name)
			}
		}
		return values[0]
	case "log", "workload.log":
		if program, ok := literal(operands[0]); ok && logAliases()[program] == "" {
			i.compare(i.field(i.variable("logs").items(), "component"), operands[0])
		}
		return i.variable("logs")
	case "first", "last":
		return values[0].items()
	case "name":
		return i.field(i.field(values[0], "metadata"), "name")
	case "label":
		if isText {
			return i.field(i.field(i.field(values[0], "metadata"), "labels"), last)
		}
	case "condition":
		return i.condition(values[0], operands[1])
	case "objects":
		return i.objectsCall(operands[0], operands[1])
	case overloads.Contains, overloads.Matches, overloads.StartsWith, overloads.EndsWith:
		// A file that is absent reads as '', so it is to its text what an empty list is to a loop.
		if file := operands[0]; s != positive && file.AsCall().FunctionName() == "file" {
			i.loops = append(i.loops, loop{over: i.text(file), each: file.ID(), end: file.ID()})
		}
	}
	return nowhere()
}

// literal returns text that is written out in full.
func literal(e ast.Expr) (string, bool) {
	if e.Kind() != ast.LiteralKind {
		return "", false
	}
	text, ok := e.AsLiteral().Value().(string)
	return text, ok && !isStandIn(text)
}

// field is wrong only if it is wrong for all the places.
func (i *inspection) field(of places, name string) (found places) {
	var mistake error
	settled := slices.Contains(wellKnownKeys(), name)
	for _, p := range of {
		goType, declared, err := fieldType(p.goType, name)
		if mistake, settled = cmp.Or(mistake, err), settled || declared; err == nil {
			found = found.and(places{p.child(name, goType)})
		}
	}
	if len(found) == 0 && mistake != nil {
		i.mistakes = append(i.mistakes, mistake)
		return nowhere()
	}
	if !settled {
		i.use(usedName{text: name, places: of, isKey: true})
	}
	return found
}

func (i *inspection) use(name usedName) {
	if len(name.places) > 0 && !slices.ContainsFunc(name.places, func(p place) bool { return p.resource == "" }) {
		i.names = append(i.names, name)
	}
}

func (i *inspection) compare(value places, with ast.Expr) {
	if call := with.AsCall(); call.FunctionName() == "optional.of" {
		with = call.Args()[0]
	}
	text, isText := literal(with)
	if !isText || text == "" || len(value) == 0 {
		return
	}
	var mistakes []error
	for _, p := range value {
		settled, err := i.checkText(p, text)
		if settled && err == nil {
			return
		}
		mistakes = append(mistakes, err)
	}
	if slices.Contains(mistakes, nil) {
		i.use(usedName{text: text, places: value})
	} else {
		i.mistakes = append(i.mistakes, mistakes[0])
	}
}

func (i *inspection) membership(item ast.Expr, itemValue places, collection ast.Expr, collectionValue places) {
	if key, isText := literal(item); isText && !collectionValue.areLists() {
		i.field(collectionValue, key)
		return
	}
	i.compare(collectionValue.items(), item)
	for _, choice := range collection.AsList().Elements() {
		i.compare(itemValue, choice)
	}
}

func (i *inspection) condition(of places, conditionType ast.Expr) places {
	found := each(of, func(p place) place {
		return p.child("status", anything()).child("conditions", reflect.TypeFor[cellib.Condition]())
	})
	i.compare(each(found, func(p place) place { return p.child("type", anything()) }), conditionType)
	return found
}

func (i *inspection) objectsCall(clusterName, resourceName ast.Expr) places {
	cluster, clusterKnown := literal(clusterName)
	resource, resourceKnown := literal(resourceName)
	clusters := []string{sim.Management, sim.Workload}
	for _, c := range i.World.Clusters {
		clusters = append(clusters, c.Key())
	}
	if err := suggest.Check("cluster", cluster, clusters); clusterKnown && err != nil {
		i.mistakes = append(i.mistakes, err)
	} else if err := suggest.Check("resource", resource, slices.Concat(resources(), i.Own)); resourceKnown && err != nil {
		i.mistakes = append(i.mistakes, err)
	} else if resourceKnown && clusterKnown {
		return i.objects(cluster, resource)
	}
	return nowhere()
}
