package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Account is the scaffold's differences from the evidence, as lines for a terminal or a comment. With most above
// zero, it shortens longer lists.
func (s *Scaffold) Account(most int) (lines []string) {
	var releases []string
	for _, r := range s.Releases {
		if r.Why != "" {
			releases = append(releases, fmt.Sprintf("%s: %s for %s (%s)", r.Component, r.Used, cmp.Or(r.Seen, "one that the evidence does not show"), r.Why))
		}
	}
	for _, list := range []struct {
		title string
		items []string
	}{
		{"Looked wrong, and is not rehearsed", s.LookedWrong}, {"Not carried over", s.NotCarried},
		{"Adapted to the incident", s.Adapted}, {"Releases substituted", releases},
	} {
		if len(list.items) > 0 {
			lines = append(lines, "", list.title+":")
		}
		for i, item := range list.items {
			if i == most && most > 0 {
				lines = append(lines, fmt.Sprintf("  - And %d more, which the file lists.", len(list.items)-most))
				break
			}
			lines = append(lines, "  - "+item)
		}
	}
	return lines
}

// Purpose is one sentence on what the scenario does, and why.
func (s *Scaffold) Purpose() string {
	if s.Incident == "" {
		return "It is a healthy world with the evidence's shape, and has no trigger yet."
	}
	return fmt.Sprintf("It rehearses %s, whose detector says %s of the evidence.", s.Incident, s.Verdict)
}

func (d *draft) write() ([]byte, error) {
	t := d.template
	world, worldErr := section("world", d.worldNode())
	params, paramsErr := section("params", t.usedParams(world))
	name, nameErr := section("name", toNode(d.Name))
	if err := errors.Join(t.stale, worldErr, paramsErr, nameErr); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	var file strings.Builder
	for _, line := range append([]string{"Written by `vrepro scaffold`. " + d.Purpose()}, d.Account(0)...) {
		fmt.Fprintln(&file, strings.TrimSpace("# "+line))
	}
	fmt.Fprintf(&file, "\nformatVersion: 1\n%s%s", name, cmp.Or(t.sections["title"], "title: A healthy world with a customer's shape\n"))
	fmt.Fprint(&file, t.sections["source"], t.sections["detector"], t.story())
	fmt.Fprint(&file, "\n# `vrepro run --set NAME=VALUE` replaces these.\n", params, t.sections["paramsIfReal"])
	fmt.Fprint(&file, "\n# The site while it was healthy. Steps act on the first cluster.\n", world)
	if d.Incident != "" {
		fmt.Fprint(&file, "\n# The trigger, symptoms and arms of the built-in incident ", d.Incident, ".\n", t.sections["sequences"])
	}
	fmt.Fprint(&file, "\n", t.sections["arms"])
	return []byte(file.String()), nil
}

// worldNode moves the bound values out of the world, and into the parameters.
func (d *draft) worldNode() *yaml.Node {
	world := toNode(d.World)
	if d.template.releases != nil {
		*child(world, "releases") = *d.template.releases
	}
	for _, binding := range d.bindings {
		node := child(child(world, "clusters", "0"), strings.Split(binding[0], ".")...)
		d.template.setNode(binding[1], new(*node))
		*node = *toNode("$(" + binding[1] + ")")
	}
	spread(world, child(world, "clusters"))
	for _, cluster := range child(world, "clusters").Content {
		spread(cluster, child(cluster, "pools"), child(cluster, "workloads"))
	}
	return world
}

// usedParams drops those that nothing refers to, and puts the customer's names and sizes first.
func (t *template) usedParams(world string) *yaml.Node {
	text := world + t.steps() + t.story() + t.sections["paramsIfReal"]
	pairs := slices.Collect(slices.Chunk(t.params.Content, 2))
	for _, pair := range pairs {
		text += pair[1].Value
	}
	first := []string{"workers", "controlPlane", "pool", "cluster", "namespace"}
	slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int { return slices.Index(first, b[0].Value) - slices.Index(first, a[0].Value) })
	params := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs {
		if strings.Contains(text, "$("+pair[0].Value+")") {
			params.Content = append(params.Content, pair...)
		}
	}
	return params
}

// story leaves out the commands to try that need a parameter which is gone.
func (t *template) story() string {
	lines := slices.Collect(strings.Lines(t.sections["story"]))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool {
		return slices.ContainsFunc(reference.FindAllStringSubmatch(line, -1), func(match []string) bool { return child(t.params, match[1]) == nil })
	}), "")
}
