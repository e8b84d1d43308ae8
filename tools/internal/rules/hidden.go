package rules

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// hidden is a value that was redacted, in whole or in part. It is not CEL's unknown, because its field is known to be
// present. It becomes that when anything is computed from it.
type hidden struct {
	unknown *types.Unknown
	// text is what is left of it.
	text string
}

func (s *Site) redacted(kind snapshot.Kind, path string) *types.Unknown {
	return s.unknown(diagnose.NewGap(fmt.Sprintf("%s of %s", path, kind.Resource), "redacted"))
}

// hide replaces what was redacted in a decoded value, in place. A message that was only scrubbed stays text.
func (s *Site) hide(kind snapshot.Kind, path string, value any) any {
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			value[i] = s.hide(kind, path, element)
		}
	case map[string]any:
		for name, field := range value {
			value[name] = s.hide(kind, path+"."+name, field)
		}
	case string:
		message := strings.HasSuffix(strings.ToLower(path), "message") || strings.HasSuffix(path, ".error")
		if value == redact.Mark || !message && strings.Contains(value, redact.Mark) {
			return &hidden{s.redacted(kind, path), value}
		}
	}
	return value
}

// unknownIn returns nil unless the value, or one inside it, is hidden or unknown. Objects are compared by identity, so
// it does not look into them.
func unknownIn(value any) (unknown *types.Unknown) {
	switch value := types.DefaultTypeAdapter.NativeToValue(value).(type) {
	case *types.Unknown:
		return value
	case *hidden:
		return value.unknown
	case *item:
	case *types.Optional:
		if value.HasValue() {
			return unknownIn(value.GetValue())
		}
	case traits.Mapper:
		for keys := value.Iterator(); unknown == nil && keys.HasNext() == types.True; {
			unknown = unknownIn(value.Get(keys.Next()))
		}
	case traits.Lister:
		for elements := value.Iterator(); unknown == nil && elements.HasNext() == types.True; {
			unknown = unknownIn(elements.Next())
		}
	}
	return unknown
}

func unknownIfHidden(value ref.Val) ref.Val {
	if h, ok := value.(*hidden); ok {
		return h.unknown
	}
	return value
}

func unknownIfAnyHidden(value ref.Val) ref.Val {
	if unknown := unknownIn(value); unknown != nil {
		return unknown
	}
	return value
}

// unknownIfKeysHidden is for the right side of "in", which does not look at a map's values.
func unknownIfKeysHidden(value ref.Val) ref.Val {
	if _, ok := value.(traits.Mapper); ok {
		return value
	}
	return unknownIfAnyHidden(value)
}

func (p *plan) guard(operand ast.Expr, check func(ref.Val) ref.Val) {
	if operand.Kind() != ast.LiteralKind {
		p.add(operand.ID(), func(inner node) node {
			return step{inner.ID(), func(f frame) ref.Val { return check(inner.Exec(f)) }}
		})
	}
}

// guardOperands makes a call unknown if its result could depend on a hidden value.
func (p *plan) guardOperands(id int64, call ast.CallExpr, ours bool) {
	all := operands(call)
	switch name := call.FunctionName(); name {
	case operators.OptSelect, "hasValue", "value", "or", "orValue", overloads.TypeConvertDyn:
	case operators.Index, operators.OptIndex:
		p.guard(all[1], unknownIfHidden)
		p.computedKeys[id] = all[1].Kind() != ast.LiteralKind
	case operators.Conditional:
		p.guard(all[0], unknownIfHidden)
	case operators.In:
		p.guard(all[0], unknownIfAnyHidden)
		p.guard(all[1], unknownIfKeysHidden)
	case overloads.Contains, overloads.StartsWith, overloads.EndsWith:
		p.guard(all[1], unknownIfHidden)
		p.add(id, searchWhatIsLeft(name))
	default:
		// These do not look inside a list, nor do our functions inside their first operand.
		shallow := name == overloads.Size || name == operators.Add || name == "flatten"
		for i, operand := range all {
			if shallow || ours && i == 0 {
				p.guard(operand, unknownIfHidden)
			} else {
				p.guard(operand, unknownIfAnyHidden)
			}
		}
	}
}

// searchWhatIsLeft lets the part of a hidden string that shows settle a search.
func searchWhatIsLeft(function string) change {
	return func(planned node) node {
		operands := planned.(interpreter.InterpretableCall).Args()
		return step{planned.ID(), func(f frame) ref.Val {
			target := operands[0].Exec(f)
			if types.IsUnknownOrError(target) {
				return target
			}
			argument := operands[1].Exec(f)
			if h, ok := target.(*hidden); ok && argument.Type() == types.StringType {
				return h.search(function, text(argument))
			}
			if whole, ok := target.(types.String); ok {
				return whole.Receive(function, "", []ref.Val{argument})
			}
			return types.MaybeNoSuchOverloadErr(argument)
		}}
	}
}

func (h *hidden) search(function, wanted string) ref.Val {
	if h.text == redact.OtherCommand {
		if strings.Contains(wanted, redact.KeptWord) {
			return types.False
		}
		return h.unknown
	}
	parts := strings.Split(h.text, redact.Mark)
	if function == overloads.Contains && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, wanted) }) ||
		function == overloads.StartsWith && strings.HasPrefix(parts[0], wanted) {
		return types.True
	}
	return h.unknown
}

// Get implements traits.Indexer: the value may have been an object. The methods after it implement ref.Val.
func (h *hidden) Get(ref.Val) ref.Val                       { return h.unknown }
func (h *hidden) Equal(ref.Val) ref.Val                     { return h.unknown }
func (h *hidden) ConvertToType(ref.Type) ref.Val            { return h.unknown }
func (h *hidden) ConvertToNative(reflect.Type) (any, error) { return h.text, nil }
func (h *hidden) Type() ref.Type                            { return types.DynType }
func (h *hidden) Value() any                                { return h.text }
func (h *hidden) String() string                            { return h.text }
