package expr

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/masking"
	"github.com/vrepro/vrepro/internal/object"
)

const withheld = types.String(masking.Withheld)

// shown returns a value that may be printed. It evaluates twice, once with placeholders for the values of Secrets. Text
// that comes out differently depends on one, whatever was done to it on the way.
func (p *parts) shown(e ast.Expr, in interpreter.Activation) ref.Val {
	return p.env.view.redact(p.eval(e, in), p.withoutSecrets(e, in))
}

func (p *parts) withoutSecrets(e ast.Expr, in interpreter.Activation) ref.Val {
	p.env.view.withholding = true
	defer func() { p.env.view.withholding = false }()
	return p.eval(e, in)
}

// hider returns what makes one of a list's items fit to be printed.
func (p *parts) hider(list ast.Expr, in interpreter.Activation) func(ref.Val) ref.Val {
	twins, _ := itemsOf(p.withoutSecrets(list, in))
	items, _ := itemsOf(p.eval(list, in))
	same := slices.EqualFunc(items, twins, equal)
	return func(item ref.Val) ref.Val {
		if same || slices.ContainsFunc(twins, func(twin ref.Val) bool { return equal(item, twin) }) {
			return item
		}
		return p.env.view.redact(item, types.NullValue)
	}
}

func equal(a, b ref.Val) bool { return types.Equal(a, b) == types.True }

// redact withholds the parts of a value that differ in its twin, but for truth values and counts.
func (v *view) redact(value, twin ref.Val) ref.Val {
	if equal(value, twin) {
		return value
	}
	switch value := value.(type) {
	case types.Bool, types.Int:
		return value
	case *types.Err:
		if other, ok := twin.(*types.Err); ok && other.Error() == value.Error() {
			return value
		}
		return types.NewErr("%s", masking.Withheld)
	case *cellib.Item:
		return v.withoutValues(value)
	case traits.Lister:
		items, _ := itemsOf(value)
		twins, _ := itemsOf(twin)
		redacted := make([]ref.Val, len(items))
		for i, item := range items {
			switch {
			case slices.ContainsFunc(twins, func(twin ref.Val) bool { return equal(item, twin) }):
				redacted[i] = item // A loop over a map has no order.
			case len(twins) == len(items):
				redacted[i] = v.redact(item, twins[i])
			default:
				redacted[i] = v.redact(item, types.NullValue)
			}
		}
		return cellib.NewList(redacted, nil)
	case traits.Mapper:
		keys, _ := itemsOf(value)
		twins, ok := twin.(traits.Mapper)
		if !ok || slices.ContainsFunc(keys, func(key ref.Val) bool { return twins.Contains(key) != types.True }) {
			return withheld
		}
		redacted := map[ref.Val]ref.Val{}
		for _, key := range keys {
			redacted[key] = v.redact(value.Get(key), twins.Get(key))
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, redacted)
	}
	return withheld
}

// withoutValues returns any item but a Secret as it is.
func (v *view) withoutValues(item *cellib.Item) *cellib.Item {
	if item.Object == nil || item.Object.Kind.Name != "Secret" {
		return item
	}
	return cellib.NewObject(item.In, new(object.FromMap(v.secrets.Withhold(item.Object.Fields()))))
}
