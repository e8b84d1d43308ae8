package trial

import (
	"maps"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/scenarios/compose"
)

// File is a scenario whose arms replay trials.
type File struct {
	Name, Title, Trigger string
	Seed                 uint64
	World                fixtures.World
	Reproduce            Outcome
	// Fixed, if it is set, is the same plan in a world born under FixedReleases.
	Fixed         *Outcome
	FixedReleases map[string]string
}

// Text is the scenario's YAML.
func (f File) Text() ([]byte, error) {
	d := compose.Document{
		FormatVersion: compose.Version, Name: f.Name, Title: f.Title, Story: compose.Story{Trigger: f.Trigger, Symptoms: f.Title + "."},
		Seed: f.Seed, World: f.World, Params: map[string]any{}, Sequences: map[string][]compose.Step{},
	}
	addArm := func(kind string, o Outcome, ending string, params map[string]any) {
		d.Sequences[ending] = o.Ending
		d.Arms = append(d.Arms, compose.Arm{
			Kind: kind, Params: params, Order: o.Plan.Order, Breaks: o.Breaks, Also: o.Found[min(1, len(o.Found)):], Suspects: o.Suspected,
			Steps: append(slices.Clip(o.Steps), compose.Step{Sequence: ending}),
		})
	}
	if addArm(compose.Reproduce, f.Reproduce, "symptoms", nil); len(f.Reproduce.Found) > 0 {
		d.Detector = f.Reproduce.Found[0]
	}
	if baseline := f.Reproduce.Baseline; baseline != nil {
		addArm(compose.Control, *baseline, "without-faults", nil)
	}
	if f.Fixed != nil {
		// The releases that this arm changes are parameters.
		fixed := map[string]any{}
		d.World.Releases = maps.Clone(f.World.Releases)
		for name, release := range f.FixedReleases {
			param := strings.ReplaceAll(name, "-", "_") // A parameter's name cannot have a hyphen.
			d.Params[param], fixed[param], d.World.Releases[name] = f.World.Releases[name], release, "$("+param+")"
		}
		addArm(compose.FixedRelease, *f.Fixed, "converges", fixed)
	}
	return compose.Marshal(d)
}

// Lines has each step as YAML.
func Lines(steps []compose.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	return lines
}
