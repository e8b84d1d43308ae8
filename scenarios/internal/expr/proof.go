package expr

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Claim is a condition that notes whether it had anything to judge.
type Claim struct {
	*Expression
	found      *inspection
	remembered map[string]any
	// ran and filled hold the loops that have been evaluated, and those that have met an item.
	ran, filled map[loop]bool
	onFilled    func()
}

// CompileClaim is CompileCondition for an Env that has a world.
func (e *Env) CompileClaim(source string) (*Claim, error) {
	x, err := e.CompileCondition(source)
	if err != nil {
		return nil, err
	}
	c := &Claim{Expression: x, remembered: maps.Clone(e.view.remembered), ran: map[loop]bool{}, filled: map[loop]bool{}, onFilled: func() {}}
	c.found, _ = x.inspect(ScopeOf(e.view.world), nil)
	x.run, err = e.program(x.ast, cel.CustomDecoratorV2(c.watch))
	return c, err
}

// watched is a node that reports its values.
type watched struct {
	interpreter.InterpretableV2
	see func(ref.Val)
}

func (w watched) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := w.InterpretableV2.Exec(frame)
	w.see(value)
	return value
}

func (w watched) Eval(variables interpreter.Activation) ref.Val {
	return w.Exec(interpreter.AsFrame(variables))
}

func (c *Claim) watch(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	for _, l := range c.found.loops {
		if id := node.ID(); id == l.each || id == l.end {
			return watched{node, func(value ref.Val) {
				if c.ran[l] = true; id == l.each && value != types.String("") && !c.filled[l] {
					c.filled[l] = true
					c.onFilled()
				}
			}}, nil
		}
	}
	return node, nil
}

// WhyVacuous says why the claim would have held whatever happened, or returns "". It goes by all that the world has
// held since it was handed out, so ask at the end.
func (c *Claim) WhyVacuous() string {
	if len(c.found.mistakes) > 0 {
		return c.found.mistakes[0].Error()
	}
	past := c.env.view.past(c.remembered)
	for _, name := range c.found.names {
		if why := name.whyUnseen(past); why != "" {
			return why
		}
	}
	ran := slices.DeleteFunc(slices.Clone(c.found.loops), func(l loop) bool { return !c.ran[l] })
	isEmpty := func(l loop) bool { return !c.filled[l] }
	if slices.ContainsFunc(ran, isEmpty) {
		c.evalOver(past, func() bool { return !slices.ContainsFunc(ran, isEmpty) })
	}
	if i := slices.IndexFunc(ran, isEmpty); i >= 0 {
		return ran[i].over + " was always empty"
	}
	return ""
}

// evalOver takes every branch of the claim, until enough of its loops have met an item.
func (c *Claim) evalOver(past *view, enough func() bool) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	c.onFilled = func() {
		if enough() {
			stop()
		}
	}
	// Functions read the Env's own view.
	present := *c.env.view
	*c.env.view = *past
	defer func() { *c.env.view = present }()
	run, err := c.env.cel.Program(c.ast, cel.CustomDecoratorV2(c.watch), cel.EvalOptions(cel.OptExhaustiveEval), cel.CostLimit(maxCost), cel.InterruptCheckFrequency(1))
	if err == nil {
		_, _, _ = run.ContextEval(ctx, c.env.view) // Only what it meets on the way matters.
	}
}

// whyUnseen wants a key, a condition or a client to have turned up. Any other value may rightly never occur, unless it
// is a typo of one that did.
func (n usedName) whyUnseen(past *view) string {
	seen := map[string]bool{}
	for _, p := range n.places {
		for _, value := range past.valuesAt(p) {
			if text, ok := value.(string); ok && !n.isKey {
				seen[text] = true
			} else if fields, ok := value.(manifest); ok && n.isKey {
				for key := range fields {
					seen[key] = true
				}
			}
		}
	}
	p, names := n.places[0], slices.Collect(maps.Keys(seen))
	where := p.resource + strings.ReplaceAll(p.path, keyDot, ".")
	isClient := slices.Contains([]string{"vcenter.tasks.client", "vcenter.calls.client", "logs.component"}, where)
	if seen[n.text] || isClient && slices.ContainsFunc(past.world.Controllers(), func(c sim.Controller) bool { return c.Name == n.text || c.Component == n.text }) {
		return ""
	}
	if meant, ok := suggest.Typo(n.text, names); ok {
		return fmt.Sprintf("%s never had %q; did you mean %q?", where, n.text, meant)
	}
	if n.isKey || isClient || strings.HasSuffix(where, ".conditions.type") {
		return fmt.Sprintf("%s never had %q, only %.300s", where, n.text, fmt.Sprintf("%q", slices.Sorted(maps.Keys(seen))))
	}
	return ""
}

func (v *view) valuesAt(p place) (values []any) {
	var root any
	if p.cluster == "" {
		root, _ = v.ResolveName(p.resource)
	} else if objects, err := v.Objects(p.cluster, p.resource); err == nil { // A cluster that does not exist has none.
		root = objects
	}
	if list, ok := root.(*cellib.List); ok {
		root = each(list.Items, ref.Val.Value)
	}
	if values, _ = root.([]any); p.cluster == "" {
		data, _ := json.Marshal(root) // They are plain structs and maps.
		if values = nil; json.Unmarshal(data, &values) != nil {
			values = []any{nil}
			_ = json.Unmarshal(data, &values[0])
		}
	}
	for _, name := range strings.Split(p.path, ".")[1:] {
		var next []any
		for _, value := range values {
			parent, _ := value.(manifest)
			if name == "conditions" {
				for _, other := range [][]string{{"v1beta2", name}, {"deprecated", "v1beta1", name}} {
					conditions, _ := object.Fields(parent).At(other...).([]any)
					next = append(next, conditions...)
				}
			}
			switch child := parent[strings.ReplaceAll(name, keyDot, ".")].(type) {
			case nil:
			case []any:
				next = append(next, child...)
			default:
				next = append(next, child)
			}
		}
		values = next
	}
	return values
}
