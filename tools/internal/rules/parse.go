package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// parser builds a File.
type parser struct {
	reader
	*File
	env *cel.Env
	// lines are the file's, for what YAML does not keep.
	lines []string
}

// Parse reads a rules file. The error has one line for each mistake, starting with "file:line:".
func Parse(file string, data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: a rules file may have at most %d KiB", file, MaxSize>>10)
	}
	p := &parser{reader: reader{file: file}, File: &File{kinds: usualKinds(), logs: usualLogs(), lets: map[string]*expression{}}}
	var err error
	if p.env, err = baseEnv(); err != nil {
		return nil, err
	}
	p.lines = strings.Split(clean(data), "\n")
	if root := p.root(data); root != nil && p.checkVersion(root) {
		p.document(root)
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	p.Extras.Fields = p.fieldsRead()
	return p.File, nil
}

func (p *parser) checkVersion(root *yaml.Node) bool {
	for pair := range slices.Chunk(root.Content, 2) {
		if root.Kind == yaml.MappingNode && pair[0].Value == "arms" {
			p.fail(pair[0], "this is a scenario, not a rules file")
			return false
		}
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if root.Kind == yaml.MappingNode && pair[0].Value == "formatVersion" {
			if pair[1].Value != strconv.Itoa(Version) {
				p.fail(pair[1], "this release of vrepro reads formatVersion %d, not %q", Version, pair[1].Value)
			}
			return len(p.mistakes) == 0
		}
	}
	p.fail(root, `this is not a rules file: it lacks "formatVersion: %d"`, Version)
	return false
}

func (p *parser) document(root *yaml.Node) {
	fields := p.fields(root, "the file", []string{"formatVersion", "name", "cause", "workaround", "rules"},
		"source", "versions", "kinds", "logs", "needs", "clear", "let", "pasted")
	if p.Name = p.text(fields["name"]); p.Name != "" && len(validation.IsDNS1123Label(p.Name)) > 0 {
		p.fail(fields["name"], "%q is not a valid name: use lower-case letters, digits and inner hyphens", p.Name)
	}
	p.Cause, p.Workaround, p.Source = p.text(fields["cause"]), p.text(fields["workaround"]), p.text(fields["source"])
	p.clear = cmp.Or(p.text(fields["clear"]), "No rule matches.")
	p.declareKinds(fields["kinds"])
	p.declareLogs(fields["logs"])
	p.versions(fields["versions"])
	for _, need := range p.list(fields["needs"]) {
		if source, ok := p.source(need, append(p.listNames(), scalarNames()...)); ok {
			p.needs = append(p.needs, source)
		}
	}
	for _, let := range p.entries(fields["let"], "let") {
		p.let(let)
	}
	for _, rule := range p.list(fields["rules"]) {
		p.rule(rule)
	}
	if fields["rules"] != nil && len(p.groups) == 0 && len(p.mistakes) == 0 {
		p.fail(fields["rules"], "a detector needs at least one rule")
	}
	for _, symptom := range p.list(fields["pasted"]) {
		p.symptom(symptom)
	}
}

func (p *parser) versions(node *yaml.Node) {
	fields := p.fields(node, "versions", nil, "affected", "fixed", "of")
	p.affected, p.fixed = cmp.Or(p.text(fields["affected"]), "not known"), cmp.Or(p.text(fields["fixed"]), "not known")
	for _, product := range p.list(fields["of"]) {
		if p.scalar(product) && p.check(product, p.checkLog(product.Value)) {
			p.products = append(p.products, product.Value)
		}
	}
}

var (
	identifier = regexp.MustCompile(`^[a-zA-Z_]\w*$`)
	kindName   = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	logCall    = regexp.MustCompile(`^log\(\s*['"]([^'"]+)['"]\s*(?:,\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*)?\)$`)
)

// declare adds variables, unless the key's name is taken.
func (p *parser) declare(key *yaml.Node, variables ...cel.EnvOption) bool {
	reserved := []string{"workload", "vcenter", "in", "null", "true", "false", "namespace", "type", "int", "string", "list", "map", "bool",
		"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let", "loop", "package", "return", "var", "void", "while"}
	switch name := key.Value; {
	case !identifier.MatchString(name):
		p.fail(key, "%q cannot name a variable: use letters, digits and underscores", name)
	case slices.Contains(reserved, name) || name == itName || slices.Contains(p.variableNames(), name):
		p.fail(key, "%q already has a meaning; choose another name", name)
	default:
		env, err := p.env.Extend(variables...)
		if p.check(key, err) {
			p.env = env
		}
		return err == nil
	}
	return false
}

func (p *parser) declareKinds(node *yaml.Node) {
	for _, e := range p.entries(node, "kinds") {
		name, kind := e.key.Value, snapshot.ParseKind(p.text(e.value))
		switch {
		case !kindName.MatchString(e.value.Value):
			p.fail(e.value, "write a kind as Kind.group, such as Certificate.cert-manager.io, or Service for the core group")
		case kind.Secret():
			p.fail(e.value, "Secrets are never read")
		}
		if p.declare(e.key, cel.Variable(name, objectsType()), cel.Variable("workload."+name, objectsType())) {
			p.kinds[name], p.Extras.Kinds = []snapshot.Kind{kind}, append(p.Extras.Kinds, kind)
		}
	}
}

func (p *parser) declareLogs(node *yaml.Node) {
	for _, e := range p.entries(node, "logs") {
		name, prefix := e.key.Value, strings.TrimSuffix(p.text(e.value), "-")
		switch {
		case p.logs[name] != "":
			p.fail(e.key, "%q already has a meaning; choose another name", name)
		case len(validation.IsDNS1123Subdomain(prefix)) > 0:
			p.fail(e.value, "%q is not the beginning of a pod's name", prefix)
		default:
			p.logs[name], p.Extras.Logs = snapshot.Controller(prefix), append(p.Extras.Logs, snapshot.Controller(prefix))
		}
	}
}

func (p *parser) checkLog(name string) error {
	if err := suggest.Check("log", name, slices.Collect(maps.Keys(p.logs))); err != nil {
		return fmt.Errorf(`%w (declare any other pod's under "logs")`, err)
	}
	return nil
}

// source reads a log, or one of the variables.
func (p *parser) source(node *yaml.Node, variables []string) (s source, ok bool) {
	if !p.scalar(node) {
		return s, false
	}
	text := strings.TrimSpace(node.Value)
	s.name, s.workload = strings.CutPrefix(text, "workload.")
	if match := logCall.FindStringSubmatch(s.name); match != nil {
		s.name, s.log, s.text = match[1], true, match[2]+match[3]
		return s, p.check(node, p.checkLog(s.name))
	}
	return s, p.check(node, suggest.Check("evidence", text, variables))
}

func (p *parser) let(e entry) {
	x := p.expression(e.value)
	output := cel.DynType
	if x != nil {
		output = x.output
	}
	if p.declare(e.key, cel.Variable(e.key.Value, output)) {
		p.lets[e.key.Value] = cmp.Or(x, &expression{})
	}
}

func (p *parser) rule(node *yaml.Node) {
	fields := p.fields(node, "a rule", []string{"each", "when", "summary"}, "confirm", "verdict", "objects", "evidence", "workaround")
	r := rule{
		when: p.condition(fields["when"]), confirm: p.condition(fields["confirm"]),
		verdict: diagnose.Verdict(cmp.Or(p.text(fields["verdict"]), string(diagnose.Found))),
		summary: p.template(fields["summary"]), workaround: p.template(fields["workaround"]),
	}
	p.check(cmp.Or(fields["verdict"], node), suggest.Check("verdict", r.verdict, []diagnose.Verdict{diagnose.Found, diagnose.Suspected, diagnose.Unknown, riskVerdict}))
	if fields["objects"] != nil {
		r.objects = []*expression{}
	}
	for _, object := range p.list(fields["objects"]) {
		r.objects = append(r.objects, p.expression(object))
	}
	for _, cited := range p.list(fields["evidence"]) {
		r.evidence = append(r.evidence, p.citation(cited))
	}
	each, ok := p.source(fields["each"], append(p.listNames(), eachCluster, eachSite))
	if !ok {
		return
	}
	i := slices.IndexFunc(p.groups, func(g *group) bool { return g.each == each })
	if i < 0 {
		i, p.groups = len(p.groups), append(p.groups, &group{each: each})
	}
	p.groups[i].rules = append(p.groups[i].rules, r)
}

func (p *parser) citation(node *yaml.Node) citation {
	fields := p.fields(node, "an item of evidence", nil, "of", "text")
	c := citation{of: p.expression(fields["of"])}
	outer := p.env
	if inner, err := outer.Extend(cel.Variable(itName, cel.DynType)); p.check(node, err) {
		p.env = inner
		c.text = p.template(fields["text"])
		p.env = outer
	}
	return c
}

func (p *parser) symptom(node *yaml.Node) {
	fields := p.fields(node, "an item of pasted", []string{"phrases", "summary"}, "atLeast", "unless")
	s := symptom{atLeast: 1, summary: p.text(fields["summary"])}
	for _, phrase := range p.list(fields["phrases"]) {
		s.pattern = append(s.pattern, p.text(phrase))
	}
	const tooShort = "a phrase that begins a search needs eight or more characters besides spaces and quotes"
	if fields["phrases"] != nil && !s.pattern.Searchable() {
		p.fail(fields["phrases"], tooShort)
	}
	for _, phrase := range p.list(fields["unless"]) {
		pattern := pasted.Pattern{p.text(phrase)}
		if s.unless = append(s.unless, pattern); !pattern.Searchable() {
			p.fail(phrase, tooShort)
		}
	}
	if count := fields["atLeast"]; count != nil {
		if s.atLeast, _ = strconv.Atoi(count.Value); s.atLeast < 1 {
			p.fail(count, "atLeast must be a whole number above zero")
		}
	}
	p.pasted = append(p.pasted, s)
}
