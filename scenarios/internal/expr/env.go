// Package expr evaluates a scenario's CEL expressions over a world, with the library of package cellib. It also finds
// the misspelt names and empty lists by which a claim would hold whatever happened.
package expr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
)

// Env compiles expressions, and evaluates them against one world.
type Env struct {
	cel   *cel.Env
	names []string
	view  *view
	// origins are where the remembered values come from.
	origins variables
}

// NewEnv declares the world's variables, and the remembered ones. With a nil world it can only compile.
func NewEnv(world *sim.World, remembered ...string) (*Env, error) {
	declared := worldVariables()
	e := &Env{view: newView(world), names: slices.Sorted(maps.Keys(declared)), origins: variables{}}
	options := []cel.EnvOption{nativeTypes(), cellib.Plain(cel.StringType, e.view.guestFile, cel.StringType, cel.StringType).Declare("file", e.view)}
	for name, f := range cellib.Functions() {
		options = append(options, f.Declare(name, e.view))
	}
	base, err := cellib.NewEnv(declared)
	if err == nil {
		e.cel, err = base.Extend(options...)
	}
	if err != nil {
		return nil, err
	}
	return e.Declaring(remembered...)
}

// Declaring returns an Env that has more variables to remember, and shares this one's values.
func (e *Env) Declaring(remembered ...string) (*Env, error) {
	next := &Env{view: e.view, names: slices.Clone(e.names), origins: e.origins}
	var options []cel.EnvOption
	for _, name := range remembered {
		if !slices.Contains(next.names, name) {
			next.names, options = append(next.names, name), append(options, cel.Variable(name, cel.DynType))
		}
	}
	var err error
	next.cel, err = e.cel.Extend(options...)
	return next, err
}

// CheckName returns an error if a value cannot be remembered under the name.
func CheckName(name string) error {
	return cellib.CheckName(name, worldVariables()[name] != nil || name == "created")
}

// Expression is compiled CEL.
type Expression struct {
	Source string
	env    *Env
	ast    *cel.Ast
	run    cel.Program

	tooCostly error
}

// Compile checks an expression of any type.
func (e *Env) Compile(source string) (*Expression, error) {
	ast, err := cellib.Compile(e.cel, source)
	if err != nil {
		return nil, err
	}
	cellib.Respell(ast, cellib.AsCalled)
	run, err := e.program(ast)
	return &Expression{Source: source, env: e, ast: ast, run: run}, err
}

func (e *Env) program(ast *cel.Ast, more ...cel.ProgramOption) (cel.Program, error) {
	options, err := e.costOptions(ast)
	if err != nil {
		return nil, err
	}
	return e.cel.Program(ast, append(slices.Concat(options, more), cel.EvalOptions(cel.OptOptimize))...)
}

// CompileCondition checks an expression that must be true or false.
func (e *Env) CompileCondition(source string) (*Expression, error) {
	x, err := e.Compile(source)
	if err == nil {
		err = cellib.CheckCondition(x.ast)
	}
	if err != nil {
		return nil, err
	}
	return x, nil
}

// Holds evaluates a condition. Reading a field that is absent is an error.
func (x *Expression) Holds() (bool, error) {
	value, err := x.eval()
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the result is %v, not true or false", value)
	}
	return bool(holds), nil
}

// Selects evaluates a condition about one of a cluster's objects. An absent field means no.
func (x *Expression) Selects(cluster string, candidate map[string]any) bool {
	x.env.view.remembered[cellib.Self] = cellib.NewObject(cluster, new(object.FromMap(candidate)))
	defer delete(x.env.view.remembered, cellib.Self)
	holds, _ := x.Holds()
	return holds
}

// RememberAs keeps the present value in a variable.
func (x *Expression) RememberAs(name string) error {
	value, err := x.eval()
	if err == nil {
		x.env.view.shown[name] = x.parts().shown(x.ast.NativeRep().Expr(), x.env.view)
		x.env.view.remembered[name] = value
		_, x.env.origins[name] = x.inspect(ScopeOf(x.env.view.world), nil)
	}
	return err
}

// Recall returns a remembered value as JSON.
func (e *Env) Recall(name string) (json.RawMessage, error) {
	value, ok := e.view.remembered[name].(ref.Val)
	if !ok {
		return nil, fmt.Errorf("%s has not been remembered yet", name)
	}
	native, err := value.ConvertToNative(types.JSONValueType)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written into a step: %w", name, err)
	}
	return json.Marshal(native)
}

func (x *Expression) eval() (ref.Val, error) {
	if x.env.view.world == nil {
		return nil, errors.New("there is no world to evaluate against")
	}
	if x.tooCostly != nil {
		return nil, x.tooCostly
	}
	x.env.view.refresh()
	value, _, err := x.run.Eval(x.env.view)
	x.noteCost(err)
	return value, cmp.Or(x.tooCostly, err)
}

func (x *Expression) variablesUsed() (names []string) {
	for _, reference := range x.ast.NativeRep().ReferenceMap() {
		if slices.Contains(x.env.names, reference.Name) {
			names = append(names, reference.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
