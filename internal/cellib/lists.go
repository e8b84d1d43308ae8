package cellib

import (
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/parser"
)

// listFunctions search lists and logs, and tell how much of one is known.
func listFunctions() map[string]Function {
	text, anything, lines := cel.StringType, cel.TypeParamType("T"), TypeOf[[]Line]()
	items := cel.ListType(anything)
	log := func(cluster string) Function {
		return Plain(lines, func(c Call) any { return c.Log(cluster, c.Text(0), c.Text(1)) }, text).orWith(text)
	}
	taking := func(tolerance Tolerance, f Function) Function {
		f.Takes = tolerance
		return f
	}
	return map[string]Function{
		"named":    search(named, items, text).orWith(text),
		"where":    search(func(c Call, all *List) any { return all.Where(c.Text(1), c.Text(2)) }, items, text, text),
		"@groupBy": Plain(cel.ListType(items), groupBy, items, cel.ListType(cel.DynType)),

		"log":          log(Management),
		"workload.log": log(Workload),
		"matching":     search(matching, lines, text),
		"within":       search(within, lines, cel.DurationType),
		"after":        search(after, lines, lines),

		"known":     taking(Undecided, Plain(anything, func(c Call) any { return known(c.Args[0]) }, anything)),
		"complete":  taking(Undecided, Plain(cel.BoolType, func(c Call) any { return complete(c.Args[0]) }, cel.DynType)),
		"collected": taking(Undecided, Plain(cel.BoolType, func(c Call) any { return complete(c.Args[0]) == types.True }, cel.DynType)),
	}
}

// search declares a member function that picks items from a list, which may be partial.
func search(run func(Call, *List) any, parameters ...*cel.Type) Function {
	return Function{Member: true, Takes: Partial, Signatures: [][]*cel.Type{parameters}, Result: parameters[0], Run: func(c Call) any {
		all := AsList(c.Args[0])
		if all != c.Args[0] {
			c.Spend(len(all.Items))
		}
		return run(c, all)
	}}
}

// named is complete if it finds any, because a name is unique.
func named(c Call, all *List) any {
	found := all.Named(c.Text(len(c.Args) - 1))
	if len(c.Args) > 2 {
		found = found.Filter(func(i *Item) bool { return i.Object != nil && i.Object.Namespace == c.Text(1) })
	}
	if len(found.Items) > 0 {
		found.Missing = nil
	}
	return found
}

// groupByMacro turns xs.groupBy(x, key) into @groupBy(xs, xs.map(x, key)).
func groupByMacro() cel.Macro {
	return cel.ReceiverMacro("groupBy", 2, func(factory cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		keys, err := parser.MakeMap(factory, factory.Copy(target), args)
		if err != nil {
			return nil, err
		}
		return factory.NewCall("@groupBy", target, keys), nil
	})
}

func groupBy(c Call) any {
	var groups [][]ref.Val
	positions, keys := map[string]int{}, AsList(c.Args[1]).Items
	for i, item := range AsList(c.Args[0]).Items {
		key := types.Format(keys[i])
		if _, ok := positions[key]; !ok {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}

func (c Call) scan(lines *List, keep func(*Item) bool) *List {
	c.Spend(len(lines.Items) / 16)
	return lines.Filter(keep)
}

func matching(c Call, lines *List) any {
	matches, err := lineMatcher(c.Text(1))
	if err != nil {
		return fmt.Errorf("matching(): %w", err)
	}
	return c.scan(lines, func(line *Item) bool { return matches(line.Name) })
}

func within(c Call, lines *List) any {
	return c.scan(lines, func(line *Item) bool { return c.since(line.At) <= c.Args[1].(types.Duration).Duration })
}

// after keeps the lines that follow every one of the others.
func after(c Call, lines *List) any {
	last := -1
	for _, other := range AsList(c.Args[1]).Items {
		if line, ok := other.(*Item); ok {
			last = max(last, line.Position)
		}
	}
	return c.scan(lines, func(line *Item) bool { return line.Position > last })
}

// known takes what was collected for all that there is: the items of a partial list, or what is left of redacted text.
func known(value ref.Val) ref.Val {
	switch value := value.(type) {
	case *List:
		return value.Lacking(nil)
	case *Hidden:
		return types.String(value.Text)
	}
	return value
}

// complete is true or unknown.
func complete(value ref.Val) ref.Val {
	switch value := value.(type) {
	case *types.Unknown:
		return value
	case *Hidden:
		return value.Unknown
	}
	if missing := MissingFrom(value); missing != nil {
		return missing
	}
	return types.True
}
