package rules

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
)

// Steps are counted and not timed, so that the same evidence gives the same report.
const (
	maxSteps = 10_000_000
	// maxLength bounds a string or a list that an expression builds.
	maxLength = 1 << 20
)

// run is one file's state while it is applied.
type run struct {
	*File
	site  *Site
	now   time.Time
	steps int
	// shared holds the named expressions that do not depend on the item.
	shared map[*scope]map[string]ref.Val
	// unseen and counts pass the state of a partial list from the node that reads it to the one that judges it.
	unseen map[*int64]*types.Unknown
	counts map[*int64]int64
}

// evaluation gives variables their values for one item.
type evaluation struct {
	*run
	scope    *scope
	self, it ref.Val
	own      map[string]ref.Val
	// quoting means that no verdict depends on the result, so a partial list may stand for the whole.
	quoting bool
}

func (r *run) about(s *scope, self ref.Val) *evaluation {
	if r.shared[s] == nil {
		r.shared[s] = map[string]ref.Val{}
	}
	return &evaluation{run: r, scope: s, self: self, own: map[string]ref.Val{}}
}

// evaluationName is no name that an expression can use.
const evaluationName = "#evaluation"

func evaluationOf(f frame) *evaluation {
	e, _ := f.ResolveName(evaluationName)
	return e.(*evaluation)
}

// Parent implements interpreter.Activation.
func (e *evaluation) Parent() interpreter.Activation { return nil }

// ResolveName implements interpreter.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case evaluationName:
		return e, true
	case selfName:
		return e.self, true
	case itName:
		return e.it, true
	case "now":
		return types.Timestamp{Time: e.now}, true
	case "cluster":
		return types.String(e.scope.cluster), true
	}
	cache, x := e.shared[e.scope], e.lets[name]
	if x != nil && x.perItem {
		cache = e.own
	}
	if cache[name] == nil && x != nil {
		deciding := *e
		deciding.quoting = false
		cache[name] = deciding.eval(x)
	} else if cache[name] == nil {
		var s source
		s.name, s.workload = strings.CutPrefix(name, "workload.")
		cache[name] = e.read(e.scope, s)
	}
	return cache[name], true
}

// failure is an error with the place of the expression that it arose in.
type failure struct{ text string }

func (f failure) Error() string { return f.text }

func (e *evaluation) eval(x *expression) ref.Val {
	program, err := x.program()
	var value ref.Val
	if err == nil {
		value, _, err = program.Eval(e)
	}
	if err == nil {
		return value
	}
	if inner, ok := errors.AsType[failure](err); ok {
		return types.WrapErr(inner)
	}
	text := x.place + ": " + err.Error()
	if strings.Contains(text, "no such key") {
		text += "; guard an optional field with has() or .?field.orValue()"
	}
	return types.WrapErr(failure{text})
}

// holds returns true, false, unknown or an error.
func (e *evaluation) holds(x *expression) ref.Val {
	if x == nil {
		return types.True
	}
	value := unknownIfHidden(e.eval(x))
	if _, ok := value.(types.Bool); !ok && !types.IsUnknownOrError(value) {
		return types.NewErr("%s: the result is of type %s, not true or false", x.place, value.Type().TypeName())
	}
	return value
}

// whole makes a partial list unknown.
func (e *evaluation) whole(value ref.Val) ref.Val {
	if missing := missingFrom(value); missing != nil && !e.quoting {
		return missing
	}
	return value
}

func cancel(format string, args ...any) {
	// This is how CEL stops an evaluation. Program.Eval recovers it.
	panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: fmt.Sprintf(format, args...)})
}

func (r *run) exhausted() bool { return r.steps > maxSteps }

func (r *run) spend(steps int) {
	if r.steps += steps; r.exhausted() {
		cancel("the rules took more than %d steps; test the cheap conditions first, and look objects up with named() or where()", maxSteps)
	}
}

// weigh charges for a value that was built.
func (e *evaluation) weigh(value ref.Val) ref.Val {
	length, perStep := 0, 1
	switch value := value.(type) {
	case traits.MutableLister:
		// A loop's accumulator grows by one in a step that is already paid for.
	case types.String:
		length, perStep = len(value), 16
	case traits.Sizer:
		size, _ := value.Size().(types.Int)
		length = int(size)
	}
	if length > maxLength {
		cancel("it builds a string or list of more than %d items", maxLength)
	}
	e.spend(length / perStep)
	return value
}

// fill returns the template's text. A hole that cannot be filled says so, and its error is returned.
func (e *evaluation) fill(t template) (string, error) {
	var text strings.Builder
	var failed error
	for _, piece := range t {
		text.WriteString(piece.text)
		if piece.hole != nil {
			value := e.eval(piece.hole)
			if err, ok := value.(*types.Err); ok {
				failed = err
			}
			text.WriteString(words(value))
		}
	}
	return text.String(), failed
}

func words(value ref.Val) string {
	switch value := value.(type) {
	case *types.Err, *types.Unknown:
		return "(not known)"
	case *item:
		return value.name
	case types.Duration:
		return diagnose.Span(value.Duration)
	case types.Timestamp:
		return timestamp(value.Time)
	case *types.Optional:
		if value.HasValue() {
			return words(value.GetValue())
		}
		return ""
	case traits.Lister:
		const most = 6
		var shown []string
		items := itemsOf(value)
		for _, item := range items[:min(most, len(items))] {
			shown = append(shown, words(item))
		}
		if len(items) > most {
			return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(items)-most)
		}
		return strings.Join(shown, ", ")
	}
	return fmt.Sprint(value.Value())
}
