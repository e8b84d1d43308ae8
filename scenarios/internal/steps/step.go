package steps

import (
	"context"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/internal/masking"
)

// Action is what a step does.
type Action interface {
	// check reports the mistakes that show before any world starts.
	check(c *Checker)
	run(ctx context.Context, r *Runner) error
}

// An Action has these methods only where they apply.
type (
	// fault may turn out to make no difference. Its run calls Runner.watch.
	fault interface{ canMiss() bool }
	// declarer adds a variable or a kind of object, which any other step may then speak of.
	declarer interface{ declare(c *Checker) }
	// hostLimited says why it cannot be done to a management cluster that is the user's own, or returns "".
	hostLimited interface{ whyNotHosted() string }
	// fakeOnly says why it cannot be done while a component is a real program, or returns "".
	fakeOnly interface{ whyNotReal(component string) string }
	// clockBound is fakeOnly for a real program on the wall clock.
	clockBound interface{ whyNotOnWallClock(component string) string }
	// secretive returns a copy that is fit to be shown, and has secrets learn what it leaves out.
	secretive interface {
		withoutSecrets(secrets *masking.Secrets) Action
	}
)

// Family is a section of the step reference.
type Family struct {
	Title string
	Kinds []Kind
}

// Kind is a step's name in files, and the zero value of its type.
type Kind struct {
	Name   string
	Action Action
}

// Families is the registry.
func Families() []Family {
	return []Family{
		timeSteps(), objectSteps(), nodeSteps(), clusterSteps(), componentSteps(), linkSteps(), raceSteps(), webhookSteps(), callSteps(),
		accountSteps(), vmSteps(), inventorySteps(), infrastructureSteps(), guestSteps(), detectorSteps(), fixSteps(), scriptSteps(),
	}
}

func kinds() (all []Kind) {
	for _, family := range Families() {
		all = append(all, family.Kinds...)
	}
	return all
}

// Step is the name of a sequence, or exactly one action.
type Step struct {
	Action   Action `yaml:"-"`
	Sequence string `yaml:"-"`
	// Fails is text that the action's error must contain. Without it, an error fails the arm.
	Fails string `yaml:"fails,omitempty"`
	// MayMiss lets the arm pass although this fault never strikes, or this patch changes nothing.
	MayMiss bool `yaml:"mayMiss,omitempty"`

	File string `yaml:"-"`
	Line int    `yaml:"-"`
	node *yaml.Node
}

// Name is the action's, as files spell it.
func (s Step) Name() string {
	for _, kind := range kinds() {
		if reflect.TypeOf(kind.Action) == reflect.TypeOf(s.Action) {
			return kind.Name
		}
	}
	return ""
}

// Is reports whether a step has an action of the type A.
func Is[A Action](s Step) bool {
	_, ok := s.Action.(A)
	return ok
}

// Where is the step's "file:line".
func (s Step) Where() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// CanMiss reports whether the action waits for something that may never come, or may change nothing.
func (s Step) CanMiss() bool {
	f, ok := s.Action.(fault)
	return ok && f.canMiss()
}

// WhyNotHosted says why the step cannot be done to a management cluster that is the user's own, or returns "".
func (s Step) WhyNotHosted() string {
	if a, ok := s.Action.(hostLimited); ok {
		return a.whyNotHosted()
	}
	return ""
}

// WhyNotReal says why the step cannot be done while a component is a real program, or returns "".
func (s Step) WhyNotReal(component string, onWorldClock bool) (why string) {
	if a, ok := s.Action.(fakeOnly); ok {
		why = a.whyNotReal(component)
	}
	if a, ok := s.Action.(clockBound); ok && why == "" && !onWorldClock {
		why = a.whyNotOnWallClock(component)
	}
	return why
}

// WithoutSecrets returns a step that is fit to be shown, and has secrets learn what it leaves out.
func (s Step) WithoutSecrets(secrets *masking.Secrets) Step {
	if a, ok := s.Action.(secretive); ok {
		s.Action = a.withoutSecrets(secrets)
	}
	return s
}
