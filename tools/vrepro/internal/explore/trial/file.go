package trial

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/moves"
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
	var text strings.Builder
	line := func(format string, values ...any) { fmt.Fprintln(&text, moves.Step(format, values...)) }
	line("formatVersion: 1\nname: %s", f.Name)
	if f.Title != "" {
		line("title: %s\nstory:\n  trigger: %s\n  symptoms: %s", f.Title, f.Trigger, f.Title+".")
	}
	if f.Seed != 0 {
		line("seed: %d", f.Seed)
	}
	if len(f.Reproduce.Found) > 0 {
		line("detector: %s", f.Reproduce.Found[0])
	}
	// The releases that the second arm changes are parameters.
	world, born, fixed := f.World, map[string]string{}, map[string]string{}
	world.Releases = maps.Clone(world.Releases)
	for name, release := range f.FixedReleases {
		param := strings.ReplaceAll(name, "-", "_") // A parameter's name cannot have a hyphen.
		born[param], fixed[param], world.Releases[name] = world.Releases[name], release, "$("+param+")"
	}
	if len(born) > 0 {
		fmt.Fprintf(&text, "params: %s\n", mapping(born))
	}
	shape, err := worldText(world)
	fmt.Fprintf(&text, "\n%s\nsequences:\n  symptoms:\n%s", shape, list(f.Reproduce.Ending))
	if f.Fixed != nil {
		fmt.Fprintf(&text, "  converges:\n%s", list(f.Fixed.Ending))
	}
	fmt.Fprintf(&text, "\narms:\n- kind: reproduce\n%s", arm(f.Reproduce, "symptoms"))
	if f.Fixed != nil {
		fmt.Fprintf(&text, "- kind: fixed-release\n  params: %s\n%s", mapping(fixed), arm(*f.Fixed, "converges"))
	}
	return []byte(text.String()), err
}

// worldText keeps the fields in their order, with a line for each of a cluster's.
func worldText(world fixtures.World) (string, error) {
	data, err := json.Marshal(map[string]fixtures.World{"world": world})
	var root yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(data, &root)); err != nil {
		return "", err
	}
	var restyle func(node *yaml.Node, depth int)
	restyle = func(node *yaml.Node, depth int) {
		const clusterDepth = 4
		if node.Kind == yaml.ScalarNode || depth <= clusterDepth {
			node.Style = 0
		}
		for _, child := range node.Content {
			restyle(child, depth+1)
		}
	}
	restyle(&root, 0)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return text.String(), err
}

func arm(o Outcome, ending string) string {
	var text strings.Builder
	if o.Plan.Order != 0 {
		fmt.Fprintf(&text, "  order: %d\n", o.Plan.Order)
	}
	text.WriteString(field("breaks", o.Breaks) + field("also", o.Found[min(1, len(o.Found)):]) + field("suspects", o.Suspected))
	return text.String() + "  steps:\n" + list(append(slices.Clip(o.Steps), ending))
}

func field[T ~string](name string, words []T) string {
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf("  %s: %s\n", name, strings.ReplaceAll(fmt.Sprint(words), " ", ", "))
}

func list(steps []string) string { return "  - " + strings.Join(steps, "\n  - ") + "\n" }

func mapping(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, moves.Step("%s: %s", key, values[key]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
