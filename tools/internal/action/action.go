// Package action holds what the steps of a fix are made of. An action is plain data, so that a journal can keep it.
// It can be applied any number of times, or printed as kubectl and govc commands.
//
// The rules that keep every fix from doing harm are in rules.go, limits.go, machines.go and safeguard.go. A fix only
// lists actions.
package action

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Action is one change to a site, or one wait for it.
type Action interface {
	// Command is a line for a POSIX shell. For a wait, it shows the objects that are judged.
	Command() string
	Script() Script
	// Prepare connects to what Apply needs and changes nothing, so that a plan does not stop halfway for want of access.
	Prepare(ctx context.Context, env *Env) error
	Apply(ctx context.Context, env *Env) error
}

// Script is an action's share of a runbook. Its commands may call those of script.Functions.
type Script struct {
	// Functions are the definitions of the claims that it checks.
	Functions []string
	// Checks stop the runbook, before its first step, if the site is no longer as the evidence showed it, or a write
	// would be refused.
	Checks []string
	// Guards stop it just before Run, if the reason for a destructive change has gone.
	Guards []string
	Run    []string
	// Rollback holds the commands that take the change back, and Caveat what they cannot.
	Rollback []string
	Caveat   string
}

// Sequence applies its actions in order, as one step.
type Sequence []Action

// Command joins the actions' commands.
func (s Sequence) Command() string {
	var commands []string
	for _, action := range s {
		commands = append(commands, action.Command())
	}
	return strings.Join(commands, " && ")
}

// Scripts returns the actions' shares of a runbook, with the checks of their reasons.
func (s Sequence) Scripts() (scripts []Script) {
	for _, action := range s {
		script := action.Script()
		guards := script.onlyIf(uncheckedReasons(action)...)
		script.Checks, script.Guards = slices.Concat(script.Checks, guards), slices.Concat(guards, script.Guards)
		scripts = append(scripts, script)
	}
	return scripts
}

// Claims returns what the step checks before it writes, or waits for.
func (s Sequence) Claims() (claims []string) {
	for _, action := range s {
		checks := reasonsOf(action)
		if wait, ok := action.(Wait); ok {
			checks = wait.Until
		}
		for _, check := range checks {
			claims = append(claims, check.Claim)
		}
	}
	return claims
}

func reasonsOf(action Action) []Check {
	if w, ok := action.(write); ok {
		return w.reasons()
	}
	return nil
}

// uncheckedReasons are those that the sequence must see to. Replace checks its own, once it has chosen.
func uncheckedReasons(action Action) []Check {
	if _, chooses := action.(Replace); chooses {
		return nil
	}
	return reasonsOf(action)
}

// Prepare prepares each action, and its reasons.
func (s Sequence) Prepare(ctx context.Context, env *Env) error {
	for _, action := range s {
		if err := action.Prepare(ctx, env); err != nil {
			return err
		}
		if err := env.prepare(ctx, uncheckedReasons(action)); err != nil {
			return err
		}
	}
	return nil
}

// Apply stops at the first action that fails.
func (s Sequence) Apply(ctx context.Context, env *Env) error {
	for _, action := range s {
		if err := action.Apply(ctx, env); err != nil {
			return err
		}
	}
	return nil
}

// Changes leaves out the waits.
func (s Sequence) Changes() Sequence {
	var changes Sequence
	for _, action := range s {
		if _, waits := action.(Wait); !waits {
			changes = append(changes, action)
		}
	}
	return changes
}

// storedTypes gives the actions their names in a journal. These, and the actions' fields, are part of its format.
func storedTypes() map[string]reflect.Type {
	return map[string]reflect.Type{
		"edit":           reflect.TypeFor[Edit](),
		"restart":        reflect.TypeFor[Restart](),
		"backup":         reflect.TypeFor[Backup](),
		"replace":        reflect.TypeFor[Replace](),
		"delete":         reflect.TypeFor[Delete](),
		"removeDisk":     reflect.TypeFor[RemoveDisk](),
		"attachDisk":     reflect.TypeFor[attachDisk](),
		"powerOn":        reflect.TypeFor[PowerOn](),
		"renameTemplate": reflect.TypeFor[RenameTemplate](),
		"removeSnapshot": reflect.TypeFor[RemoveSnapshot](),
		"renameItem":     reflect.TypeFor[RenameItem](),
		"importItem":     reflect.TypeFor[ImportItem](),
		"lasting":        reflect.TypeFor[lasting](),
		"wait":           reflect.TypeFor[Wait](),
	}
}

// MarshalJSON writes each action as an object whose one key is the action's name.
func (s Sequence) MarshalJSON() ([]byte, error) {
	stored := make([]map[string]Action, len(s))
	for name, storedType := range storedTypes() {
		for i, action := range s {
			if reflect.TypeOf(action) == storedType {
				stored[i] = map[string]Action{name: action}
			}
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Sequence) UnmarshalJSON(data []byte) error {
	var stored []map[string]json.RawMessage
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*s = nil
	for _, entry := range stored {
		if len(entry) != 1 {
			return fmt.Errorf("an action has %d names, and must have one", len(entry))
		}
		for name, fields := range entry {
			storedType, known := storedTypes()[name]
			if !known {
				return fmt.Errorf("this vrepro does not know action %q", name)
			}
			action := reflect.New(storedType)
			if err := json.Unmarshal(fields, action.Interface()); err != nil {
				return fmt.Errorf("action %s: %w", name, err)
			}
			*s = append(*s, action.Elem().Interface().(Action))
		}
	}
	return nil
}

// LastingError says why a change cannot be undone.
type LastingError struct{ Reason string }

func (e LastingError) Error() string { return e.Reason }

// lasting stands in for the undoing of a change that has none.
type lasting struct {
	// Target is nil for a change in vCenter.
	Target *Target `json:"target,omitempty"`
	Reason string  `json:"reason"`
	undoOnly
}

// Prepare connects to the cluster, so that the wrong one is noticed.
func (l lasting) Prepare(ctx context.Context, env *Env) error {
	if l.Target == nil {
		return nil
	}
	return l.Target.Prepare(ctx, env)
}

func (l lasting) Apply(context.Context, *Env) error { return LastingError{l.Reason} }

// undoOnly is part of the actions that are in no plan, and so are never printed.
type undoOnly struct{}

func (undoOnly) Command() string { return "" }
func (undoOnly) Script() Script  { return Script{} }
