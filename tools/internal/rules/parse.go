package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/tools/internal/pasted"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// parser builds a File, and records its mistakes in input.
type parser struct {
	*File
	input *config.File
	// lines are the input's, to find a word in an expression that YAML has folded.
	lines []string
	// compiled counts expressions, which aliases could otherwise multiply.
	compiled int
}

// Parse reads a rules file. The error has one line for each mistake, starting with "file:line:".
func Parse(name string, data []byte) (*File, error) {
	env, err := baseEnv()
	if err != nil {
		return nil, err
	}
	p := &parser{
		File:  &File{kinds: usualKinds(), logs: usualLogs(), lets: map[string]*expression{}, signs: map[string][]pasted.Pattern{}, env: env},
		input: config.Parse(name, data), lines: strings.Split(string(data), "\n"),
	}
	if root := p.input.Root; config.Child(root, "arms") != nil {
		p.input.Failf(config.Line(root, "arms"), "this is a scenario, not a rules file")
	}
	if d := new(document); p.input.CheckVersion("a rules file", Version) && p.input.Decode(p.input.Root, "the file", d) {
		p.document(d)
	}
	if p.input.Failed() {
		return nil, p.input.Err()
	}
	p.Extras.Fields, p.Extras.Phrases = p.reads()
	return p.File, nil
}

func (p *parser) document(d *document) {
	if p.Name = p.prose(d.Name); p.Name != "" && len(validation.IsDNS1123Label(p.Name)) > 0 {
		p.input.Failf(d.Name.Line, "%q is not a valid name: use lower-case letters, digits and inner hyphens", p.Name)
	}
	p.Cause, p.Workaround, p.Source = p.prose(d.Cause), p.prose(d.Workaround), p.prose(d.Source)
	p.FixFlags, p.FixNote = p.prose(d.Fix.Flags), p.prose(d.Fix.Note)
	p.Affected, p.Fixed = cmp.Or(p.prose(d.Versions.Affected), "not known"), cmp.Or(p.prose(d.Versions.Fixed), "not known")
	p.clear = cmp.Or(p.prose(d.Clear), "No rule matches.")
	p.declareKinds(d.Kinds)
	p.declareLogs(d.Logs)
	p.declareSigns(d.Signs)
	for _, let := range d.Let {
		p.let(let)
	}
	for _, product := range d.Versions.Of {
		if p.input.Check(product.Line, p.checkLog(product.Value)) {
			p.products = append(p.products, product.Value)
		}
	}
	p.seen, p.needs = p.expressions(d.Versions.Seen), p.sources(d.Needs)
	p.related = p.expressions(d.Fix.Related)
	for _, claim := range d.RuledOut {
		p.ruledOut = append(p.ruledOut, p.claim(claim))
	}
	for _, rule := range d.Rules {
		p.rule(rule)
	}
	if len(d.Rules) == 0 {
		p.input.Failf(config.Line(p.input.Root, "rules"), "a detector needs at least one rule")
	}
	for _, symptom := range d.Pasted {
		p.symptom(symptom)
	}
}

// prose returns text on one line.
func (p *parser) prose(t text) string {
	words := strings.Fields(t.Value)
	if t.Line > 0 && len(words) == 0 {
		p.input.Failf(t.Line, "the text is empty")
	}
	return strings.Join(words, " ")
}

var (
	kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	logCall  = regexp.MustCompile(`^log\(\s*['"]([^'"]+)['"]\s*(?:,\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*)?\)$`)
)

// declare adds variables, unless the name is taken.
func (p *parser) declare(name string, line int, variables ...cel.EnvOption) bool {
	reserved := strings.Fields("it in null true false namespace type int string list map bool " +
		"as break const continue else for function if import let loop package return var void while")
	taken := slices.Contains(reserved, name) || variableTypes()[name] != nil || p.kinds[name] != nil || p.lets[name] != nil || p.signs[name] != nil
	if !p.input.Check(line, cellib.CheckName(name, taken)) {
		return false
	}
	env, err := p.env.Extend(variables...)
	if p.input.Check(line, err) {
		p.env = env
	}
	return err == nil
}

func (p *parser) declareKinds(kinds config.Map[text]) {
	for _, e := range kinds {
		kind := snapshot.ParseKind(e.Value.Value)
		switch {
		case !kindName.MatchString(e.Value.Value):
			p.input.Failf(e.Value.Line, "write a kind as Kind.group, such as Certificate.cert-manager.io, or Service for the core group")
		case kind.Secret():
			p.input.Failf(e.Value.Line, "Secrets are never read")
		}
		if p.declare(e.Name, e.Line, cel.Variable(e.Name, cellib.ObjectsType()), cel.Variable("workload."+e.Name, cellib.ObjectsType())) {
			p.kinds[e.Name], p.Extras.Kinds = []snapshot.Kind{kind}, append(p.Extras.Kinds, kind)
		}
	}
}

func (p *parser) declareLogs(logs config.Map[text]) {
	for _, e := range logs {
		switch prefix := strings.TrimSuffix(p.prose(e.Value), "-"); {
		case p.logs[e.Name] != "":
			p.input.Failf(e.Line, "%q already names a log; choose another name", e.Name)
		case len(validation.IsDNS1123Subdomain(prefix)) > 0:
			p.input.Failf(e.Value.Line, "%q is not the beginning of a pod's name", prefix)
		default:
			p.logs[e.Name], p.Extras.Logs = snapshot.Controller(prefix), append(p.Extras.Logs, snapshot.Controller(prefix))
		}
	}
}

func (p *parser) checkLog(name string) error {
	if err := suggest.Check("log", name, slices.Collect(maps.Keys(p.logs))); err != nil {
		return fmt.Errorf(`%w (declare any other pod's under "logs")`, err)
	}
	return nil
}

func (p *parser) declareSigns(signs config.Map[config.List[series]]) {
	for _, e := range signs {
		if p.declare(e.Name, e.Line, cel.Variable(e.Name, cellib.TypeOf[[]cellib.Line]())) {
			p.sign(e.Name, e.Line, e.Value...)
		}
	}
}

// sign takes alternatives, each a series of phrases.
func (p *parser) sign(name string, line int, alternatives ...series) {
	const mostPatterns = 256
	p.signs[name] = []pasted.Pattern{}
	for _, phrases := range alternatives {
		if len(phrases) > 0 && len(phrases[0]) > 0 {
			line = phrases[0][0].Line
		}
		patterns := []pasted.Pattern{nil}
		for _, wordings := range phrases {
			if count := len(patterns) * len(wordings); count == 0 || count > mostPatterns {
				p.input.Failf(line, "the wordings of these phrases make %d combinations; a series needs from 1 to %d", count, mostPatterns)
				return
			}
			var longer []pasted.Pattern
			for _, wording := range wordings {
				for _, pattern := range patterns {
					longer = append(longer, append(slices.Clip(pattern), p.prose(wording)))
				}
			}
			patterns = longer
		}
		if p.signs[name] = append(p.signs[name], patterns...); slices.ContainsFunc(patterns, func(p pasted.Pattern) bool { return !p.Searchable() }) {
			p.input.Failf(line, "a phrase that begins a search needs eight or more characters besides spaces and quotes")
		}
	}
}

func (p *parser) let(e config.Entry[text]) {
	x := cmp.Or(p.expression(e.Value), &expression{output: cel.DynType})
	if p.declare(e.Name, e.Line, cel.Variable(e.Name, x.output)) {
		p.lets[e.Name] = x
	}
}

// source reads a log, a list, a named expression or one of the other names.
func (p *parser) source(t text, others ...string) (s source) {
	written := strings.TrimSpace(t.Value)
	s.name, s.workload = strings.CutPrefix(written, "workload.")
	if match := logCall.FindStringSubmatch(s.name); match != nil {
		s.name, s.log, s.text = match[1], true, match[2]+match[3]
		p.input.Check(t.Line, p.checkLog(s.name))
		return s
	}
	choices := slices.Concat(others, slices.Collect(maps.Keys(p.lets)), []string{"logs", "vcenter.vms", "vcenter.templates", "vcenter.tasks", "vcenter.libraries"})
	for name := range p.kinds {
		choices = append(choices, name, "workload."+name)
	}
	p.input.Check(t.Line, suggest.Check("evidence", written, choices))
	if x := p.lets[written]; x != nil && x.reach == ofItem {
		p.input.Failf(t.Line, "%s uses self, which has no value here", written)
	}
	return s
}

func (p *parser) sources(needs texts) (all []source) {
	for _, need := range needs {
		all = append(all, p.source(need, "vcenter.sessions", "vcenter.host", "vcenter.thumbprint", "vcenter.thumbprintSHA256"))
	}
	return all
}

// claim reads what every kind of rule has. It quotes the item, unless the file says what to quote.
func (p *parser) claim(d claimDocument) rule {
	r := rule{when: p.condition(d.When), summary: p.template(d.Summary)}
	for _, cited := range d.Evidence {
		c, outer := citation{when: p.condition(cited.When), of: p.expression(cited.Of)}, p.env
		if inner, err := outer.Extend(cel.Variable(itName, cel.DynType)); p.input.Check(cited.Text.Line, err) {
			p.env = inner
			c.text = p.template(cited.Text)
			p.env = outer
		}
		r.evidence = append(r.evidence, c)
	}
	if r.evidence == nil {
		r.evidence = []citation{{}}
	}
	return r
}

func (p *parser) rule(d ruleDocument) {
	r := p.claim(claimDocument{d.When, d.Summary, d.Evidence})
	r.confirm, r.verdict, r.goesOn = p.condition(d.Confirm), cmp.Or(Verdict(p.prose(d.Verdict)), Found), d.Continue
	p.input.Check(d.Verdict.Line, suggest.Check("verdict", r.verdict, []Verdict{Found, Suspected, Unknown, risk}))
	r.unconfirmed, r.workaround = p.template(d.Unconfirmed), p.template(d.Workaround)
	if r.objects, r.explains = p.expressions(d.Objects), p.expressions(d.Explains); d.Objects == nil {
		r.objects = []*expression{nil}
	}
	each := p.source(d.Each, eachCluster, eachSite)
	i := slices.IndexFunc(p.groups, func(g *group) bool { return g.each == each })
	if i < 0 {
		i, p.groups = len(p.groups), append(p.groups, &group{each: each})
	}
	p.groups[i].rules = append(p.groups[i].rules, r)
}

func (p *parser) symptom(d symptomDocument) {
	s := symptom{atLeast: p.count("atLeast", d.AtLeast), repeats: p.count("repeats", d.Repeats), needs: p.sources(d.Needs)}
	if d.Phrases != nil {
		d.AnyOf = append(d.AnyOf, d.Phrases)
	}
	qualified := d.Except != nil || d.Until != nil || d.Unless != nil || d.AtLeast != nil || d.Repeats != nil
	switch {
	case d.When.Line > 0 && d.AnyOf == nil && !qualified:
		s.rule = p.claim(claimDocument{d.When, d.Summary, d.Evidence})
	case d.When.Line > 0 || d.AnyOf == nil || d.Evidence != nil:
		p.input.Failf(d.Summary.Line, `an item of pasted has either "phrases" or "anyOf", with what qualifies them, or "when", with any "evidence"`)
	default:
		s.summary = template{{text: p.prose(d.Summary)}}
		n := len(p.symptoms)
		s.phrases, s.except, s.unless = fmt.Sprint("phrases ", n), fmt.Sprint("except ", n), fmt.Sprint("unless ", n)
		p.sign(s.phrases, d.Summary.Line, d.AnyOf...)
		p.sign(s.except, d.Summary.Line, d.Except...)
		var others []series
		for _, phrase := range d.Unless {
			others = append(others, series{{phrase}})
		}
		p.sign(s.unless, d.Summary.Line, others...)
		for _, end := range d.Until {
			if compiled, err := regexp.Compile(p.prose(end)); p.input.Check(end.Line, err) {
				s.until = append(s.until, compiled)
			}
		}
	}
	p.symptoms = append(p.symptoms, s)
}

// count reads a number of the next symptom, which is 1 if absent.
func (p *parser) count(field string, n *int) int {
	if n != nil && *n < 1 {
		p.input.Failf(config.Line(p.input.Root, fmt.Sprintf("pasted[%d].%s", len(p.symptoms), field)), "%s must be a whole number above zero", field)
	}
	return *cmp.Or(n, new(1))
}
