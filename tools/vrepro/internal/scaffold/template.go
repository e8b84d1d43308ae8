package scaffold

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/scenarios"
)

// healthy is the template for evidence that matches no detector.
const healthy = `params: {quietFor: 1h}
arms:
- kind: control
  name: healthy
  steps:
  - expect:
      holdsFor: $(quietFor)
      that:
        the world is healthy: healthy
        the first cluster has its nodes: workload.nodes.size() == $(nodes)
# To reproduce what looked wrong, add an arm with a trigger and the symptoms. docs/scenarios.md lists the steps.
# - kind: reproduce
#   steps:
#   - link: {client: kube-controller-manager, to: workload, condition: refuse}
#   - expect: {within: 15m, holdsFor: 1h, that: {it stays broken: "!healthy"}}
`

// template is an incident's file. Its sections stay text, so that their layout and comments survive.
type template struct {
	sections map[string]string
	params   *yaml.Node
	// releases is the world's field as it is written, with its parameters.
	releases *yaml.Node
	world    fixtures.World
	// triggerReleases are those that its sequences move to.
	triggerReleases map[string]string
	// stale holds the changes that found nothing to change, because the incident's file has been edited.
	stale error
}

var (
	sectionStart = regexp.MustCompile(`(?m)^(\w+):`)
	reference    = regexp.MustCompile(`\$\((\w+)\)`)
)

func loadTemplate(incident string) (*template, error) {
	text := healthy
	if incident != "" {
		scenario, err := scenarios.Load(incident, nil)
		if err != nil {
			return nil, err
		}
		text = string(scenario.Source())
	}
	t := &template{sections: map[string]string{}, triggerReleases: map[string]string{}}
	starts := append(sectionStart.FindAllStringSubmatchIndex(text, -1), []int{len(text)})
	for i, at := range starts[:len(starts)-1] {
		t.sections[text[at[2]:at[3]]] = strings.TrimSpace(trailingComment.ReplaceAllString(text[at[0]:starts[i+1][0]], "")) + "\n"
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	t.params, t.releases = child(root, "params"), child(root, "world", "releases")
	if incident == "" {
		return t, nil
	}
	for _, sequence := range child(root, "sequences").Content {
		for _, step := range sequence.Content {
			if release := child(step, "release"); release != nil {
				if err := t.decode(release, &t.triggerReleases); err != nil {
					return nil, err
				}
			}
		}
	}
	return t, t.decode(child(root, "world"), &t.world)
}

// trailingComment stands after a blank line, and so belongs to the next section.
var trailingComment = regexp.MustCompile(`\n\n(#.*\n)+$`)

// decode reads a part of the file with the default parameters.
func (t *template) decode(node *yaml.Node, into any) error {
	var value any
	if err := t.expand(node).Decode(&value); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (t *template) expand(node *yaml.Node) *yaml.Node {
	if match := reference.FindStringSubmatch(node.Value); match != nil && match[0] == node.Value {
		return child(t.params, match[1])
	}
	expanded := *node
	expanded.Content = nil
	for _, item := range node.Content {
		expanded.Content = append(expanded.Content, t.expand(item))
	}
	// An amount is text, even where it is written as a number.
	for _, key := range []string{"minAvailable", "maxUnavailable"} {
		if amount := child(&expanded, key); amount != nil {
			amount.Tag = "!!str"
		}
	}
	return &expanded
}

func (t *template) set(name string, value any) { t.setNode(name, toNode(value)) }

func (t *template) setNode(name string, value *yaml.Node) {
	if old := child(t.params, name); old != nil {
		*old = *value
	} else {
		t.params.Content = append(t.params.Content, toNode(name), value)
	}
}

func (t *template) unset(name string) {
	if i := slices.Index(t.params.Content, child(t.params, name)); i > 0 {
		t.params.Content = slices.Delete(t.params.Content, i-1, i+1)
	}
}

func (t *template) steps() string { return t.sections["sequences"] + t.sections["arms"] }

func (t *template) editSteps(edit func(string) string) {
	for _, name := range []string{"sequences", "arms"} {
		t.sections[name] = edit(t.sections[name])
	}
}

func (t *template) rewrite(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(t.steps(), pair[0]) {
			t.stale = errors.Join(t.stale, fmt.Errorf("the incident's steps no longer have %q", pair[0]))
		}
	}
	t.editSteps(strings.NewReplacer(pairs...).Replace)
}

func (t *template) dropArm(name string) {
	arms := strings.Split(strings.TrimSuffix(t.sections["arms"], "\n"), "\n- ")
	named := regexp.MustCompile(`name: ` + name + `[,\n]`)
	kept := slices.DeleteFunc(slices.Clone(arms), named.MatchString)
	if len(kept) != len(arms)-1 {
		t.stale = errors.Join(t.stale, fmt.Errorf("the incident no longer has one arm named %s", name))
	}
	t.sections["arms"] = strings.Join(kept, "\n- ") + "\n"
}

// managementList matches an expression's use of a list that holds the objects of all clusters.
var managementList = regexp.MustCompile(`([\s"(!])(machines|clusters|tanzukubernetesclusters|kubeadmcontrolplanes|machinehealthchecks|virtualmachines)([.\[])`)

// confine makes the expressions speak of the first cluster alone.
func (t *template) confine() {
	own := map[string]string{
		"clusters": "o.name() == '$(cluster)'", "tanzukubernetesclusters": "o.name() == '$(cluster)'",
		"virtualmachines": "$(machines).exists(m, m.name() == o.name())",
	}
	for _, match := range append(managementList.FindAllStringSubmatch(t.steps(), -1), []string{2: "machines"}) {
		t.set(match[2], match[2]+".filter(o, "+cmp.Or(own[match[2]], "o.label('cluster.x-k8s.io/cluster-name') == '$(cluster)'")+")")
	}
	t.editSteps(func(text string) string { return managementList.ReplaceAllString(text, "$1$$($2)$3") })
}
