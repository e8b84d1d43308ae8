package sim

import (
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/suggest"
)

// SplitTarget parts "capi/machineset" into a component and one of its controllers. The controller is empty if the
// target is a whole component.
func SplitTarget(target string) (component, controller string) {
	component, controller, _ = strings.Cut(target, "/")
	return component, controller
}

// ControllerNames lists the controllers of one of the flavour's components, over all its releases.
func ControllerNames(flavour fixtures.Flavour, name string) (names []string, err error) {
	management := fakes.Management(flavour)
	for i, c := range slices.Concat(management, fakes.Workload(flavour)) {
		if c.Name != name {
			continue
		}
		more, err := c.ControllerNames(flavour, i >= len(management))
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// CheckTarget returns an error, with a suggestion, unless the flavour has the component or controller.
func CheckTarget(flavour fixtures.Flavour, target string) error {
	name, controller := SplitTarget(target)
	if _, err := FindComponent(flavour, name); err != nil || name == target {
		return err
	}
	names, err := ControllerNames(flavour, name)
	if err != nil {
		return err
	}
	return suggest.Check(name+" controller", controller, names)
}

// RunningControllers lists the controllers that a component runs now.
func (w *World) RunningControllers(name string) (names []string) {
	for _, p := range w.programs.named(name) {
		if p.running != nil {
			names = append(names, p.running.ControllerNames()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkTarget is SplitTarget and CheckTarget, and knows the controllers that AddController has made.
func (w *World) checkTarget(target string) (name, controller string, err error) {
	name, controller = SplitTarget(target)
	if err := w.checkComponent(name); err != nil || name == target {
		return name, "", err
	}
	running := w.RunningControllers(name)
	if slices.Contains(running, controller) {
		return name, controller, nil
	}
	known, err := ControllerNames(w.shape.Flavour, name)
	if err != nil {
		return name, controller, err
	}
	known = append(known, running...)
	slices.Sort(known)
	return name, controller, suggest.Check(name+" controller", controller, slices.Compact(known))
}
