package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// mostQuoted bounds the quotes from one list, and the lines of one log that are judged to match.
const mostQuoted = 3

// muchLater is longer than a rule is likely to wait before it calls something stuck.
const muchLater = 3 * time.Hour

// judging collects what the rules say of each item.
type judging struct {
	*run
	cases []diagnose.Finding
	risks []diagnose.Finding
	// early are the matches of rules whose verdict is unknown.
	early []diagnose.Finding
	// gaps are by cluster. Those under the empty name leave every cluster undecided.
	gaps map[string][]diagnose.Gap
	// needed are the gaps in what the file says it needs.
	needed   map[string][]diagnose.Gap
	failures []string
	judged   map[string]bool
}

// Judge applies the file. It returns one finding for each cluster in which the incident is found or suspected. If
// there is none, it returns clear for the clusters that could be judged, and unknown for the rest.
func (f *File) Judge(site *Site) ([]diagnose.Finding, []diagnose.Risk) {
	j := f.judgeAt(site, site.Now)
	cases := j.merged()
	// A stuck cluster writes nothing, so a dump of it can seem to have been taken at the moment that it stuck.
	if site.NowIsLowerBound && len(cases)+len(j.early) == 0 {
		for _, later := range f.judgeAt(site, site.Now.Add(muchLater)).merged() {
			if later.Verdict == diagnose.Found || len(j.gaps[later.Cluster])+len(j.gaps[""]) == 0 {
				j.early = append(j.early, diagnose.Finding{Verdict: diagnose.Unknown, Cluster: later.Cluster, Objects: later.Objects,
					Summary: "The first signs are there, but are too recent to judge."})
			}
		}
	}
	var risks []diagnose.Risk
	for _, risk := range diagnose.Merge(j.risks) {
		if !slices.ContainsFunc(cases, func(c diagnose.Finding) bool { return c.Cluster == risk.Cluster }) {
			risks = append(risks, diagnose.Risk{Cluster: risk.Cluster, Summary: risk.Summary, Objects: risk.Objects})
		}
	}
	return j.conclude(cases), risks
}

func (f *File) judgeAt(site *Site, now time.Time) *judging {
	j := &judging{
		run:  &run{File: f, site: site, now: now, shared: map[*scope]map[string]ref.Val{}, unseen: map[*int64]*types.Unknown{}, counts: map[*int64]int64{}},
		gaps: map[string][]diagnose.Gap{}, judged: map[string]bool{},
	}
	for _, need := range f.needs {
		j.visit(need, func(*scope, ref.Val) {})
	}
	j.needed = maps.Clone(j.gaps)
	for _, g := range f.groups {
		j.visit(g.each, func(in *scope, value ref.Val) { j.judgeAll(g, in, value) })
	}
	return j
}

// merged returns one case for each cluster, in their order.
func (j *judging) merged() []diagnose.Finding {
	cases := diagnose.Merge(j.cases)
	for i, c := range cases {
		if c.Verdict == diagnose.Found {
			cases[i].Missing = nil
		} else {
			cases[i].Missing = diagnose.NotCollected(slices.Concat(c.Missing, j.needed[c.Cluster], j.needed[""])).Missing
		}
	}
	slices.SortStableFunc(cases, func(a, b diagnose.Finding) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return cases
}

// visit passes a source's value in each scope that has one, and records what it lacks.
func (j *judging) visit(s source, each func(*scope, ref.Val)) {
	site, scopes := j.site, []*scope{j.site.whole}
	if s.workload || s.name == eachCluster && !s.log {
		if scopes = site.workloads; len(scopes) == 0 {
			j.lack("", j.noClusters(s))
		}
	}
	if s.name == eachSite && !s.log && len(site.Kubes()) == 0 && !site.VCenter.VMs.Collected {
		j.lack("", site.absence(&site.Management, snapshot.KindCluster))
	}
	// Without Cluster API this may be the wrong cluster, so its empty lists rule nothing out.
	if kinds := j.kinds[s.name]; !s.log && !s.workload && len(kinds) > 0 && kinds[0].Managing() {
		if machines := site.Management.Raw[snapshot.KindMachine]; machines != nil && machines.NotServed() {
			j.lack("", site.unknown(diagnose.KindGap(&site.Management, kinds[0], machines.Problem)))
		}
	}
	for _, in := range scopes {
		var value ref.Val = newList([]ref.Val{types.String(in.cluster)}, nil)
		if s.log || s.name != eachCluster && s.name != eachSite {
			value = j.read(in, s)
		}
		j.lack(in.cluster, value)
		j.judged[in.cluster] = true
		each(in, value)
	}
}

// noClusters is why there is no workload cluster to judge, unless the site is known to have none.
func (j *judging) noClusters(s source) ref.Val {
	m := &j.site.Management
	switch {
	case m.Clusters.Collected:
		return types.True
	case s.workload:
		return j.read(&scope{workload: &snapshot.Kube{Name: "workload"}}, s)
	}
	return j.site.unknown(diagnose.KindGap(m, snapshot.KindCluster, m.Clusters.Problem))
}

func (j *judging) lack(cluster string, value ref.Val) {
	for _, gap := range j.site.gapsIn(value) {
		if !slices.Contains(j.gaps[cluster], gap) {
			j.gaps[cluster] = append(slices.Clip(j.gaps[cluster]), gap)
		}
	}
}

func (j *judging) judgeAll(g *group, in *scope, value ref.Val) {
	items, lines, matches := value.(*list).items, g.each.log || g.each.name == "logs", 0
	if lines {
		items = slices.Clone(items)
		slices.Reverse(items)
	}
	for _, self := range items {
		if j.exhausted() || lines && matches == mostQuoted {
			break
		}
		own := in
		if o, ok := self.(*item); ok && o.object != nil && !g.each.workload {
			own = cmp.Or(j.site.scopes[clusterOf(o.object)], in)
		}
		if j.judge(g, j.about(own, self)) == diagnose.Found {
			matches++
		}
	}
	if j.exhausted() && len(j.failures) == 0 {
		j.failures = append(j.failures, fmt.Sprintf("the rules took more than %d steps", maxSteps))
	}
}

// judge applies the first rule that matches the item, and returns its verdict.
func (j *judging) judge(g *group, e *evaluation) diagnose.Verdict {
	j.judged[e.scope.cluster] = true
	var undecided []diagnose.Gap
	for _, r := range g.rules {
		outcome, verdict := e.holds(r.when), r.verdict
		symptoms := outcome == types.True
		if symptoms {
			outcome = e.holds(r.confirm)
		} else if types.IsUnknown(outcome) && e.holds(r.confirm) == types.False {
			continue
		}
		if err, failed := outcome.(*types.Err); failed {
			j.fail(e, err)
		}
		if types.IsUnknown(outcome) && verdict != riskVerdict {
			undecided = append(undecided, j.site.gapsIn(outcome)...)
			j.lack(e.scope.cluster, outcome)
			if symptoms && (verdict == diagnose.Found || verdict == diagnose.Suspected) {
				// A later rule may yet find it on other evidence.
				j.record(r, e, diagnose.Suspected, undecided)
			}
		}
		if outcome == types.True {
			j.record(r, e, verdict, undecided)
			return verdict
		}
	}
	return diagnose.Clear
}

func (j *judging) fail(e *evaluation, err error) {
	text := err.Error()
	if self, ok := e.self.(*item); ok && self.title != "" {
		text += " (for " + self.title + ")"
	}
	j.failures = append(j.failures, text)
}

func (j *judging) record(r rule, e *evaluation, verdict diagnose.Verdict, undecided []diagnose.Gap) {
	e.quoting = true
	defer func() { e.quoting = false }()
	// What rests on missing evidence cannot be worded, and that is no mistake in the file.
	note := func(err error) {
		if err != nil && len(undecided) == 0 {
			j.fail(e, err)
		}
	}
	fill := func(t template) string {
		text, err := e.fill(t)
		note(err)
		return text
	}
	values := func(x *expression) []ref.Val {
		if x == nil {
			return []ref.Val{e.self}
		}
		value := e.eval(x)
		if err, failed := value.(*types.Err); failed {
			note(err)
		}
		return flatten(value)
	}
	finding := diagnose.Finding{Verdict: verdict, Cluster: e.scope.cluster, Summary: fill(r.summary), Missing: undecided}
	finding.Workaround = cmp.Or(fill(r.workaround), j.Workaround)
	if r.objects == nil {
		r.objects = []*expression{nil}
	}
	for _, x := range r.objects {
		for _, value := range values(x) {
			addObject(&finding, value)
		}
	}
	if r.evidence == nil {
		r.evidence = []citation{{}}
	}
	for _, c := range r.evidence {
		cited := values(c.of)
		for _, e.it = range cited[max(0, len(cited)-mostQuoted):] {
			if quote, ok := quoteOf(e.it, c.text != nil); ok {
				quote.Text = cmp.Or(fill(c.text), quote.Text)
				finding.Quotes = append(finding.Quotes, quote)
			}
		}
	}
	switch verdict {
	case riskVerdict:
		j.risks = append(j.risks, finding)
	case diagnose.Unknown:
		j.early = append(j.early, finding)
	default:
		j.cases = append(j.cases, finding)
	}
}

func flatten(value ref.Val) (values []ref.Val) {
	switch value := value.(type) {
	case *types.Err, *types.Unknown, types.Null:
		return nil
	case *types.Optional:
		if value.HasValue() {
			return flatten(value.GetValue())
		}
		return nil
	case traits.Lister:
		for _, item := range itemsOf(value) {
			if values = append(values, flatten(item)...); len(values) > maxLength {
				break
			}
		}
		return values
	}
	return []ref.Val{value}
}

func addObject(finding *diagnose.Finding, value ref.Val) {
	o, ok := value.(*item)
	if !ok || o.title == "" {
		return
	}
	finding.Objects = append(finding.Objects, o.title)
	if o.object != nil {
		finding.Explains = append(finding.Explains, diagnose.Located{Cluster: cmp.Or(clusterOf(o.object), o.kube.Name), Object: o.title})
	}
}

// quoteOf quotes a plain value only if the rule has words for it.
func quoteOf(value ref.Val, worded bool) (diagnose.Quote, bool) {
	if i, ok := value.(*item); ok && i.quote != nil {
		return i.quote(), true
	} else if ok {
		return diagnose.Quote{}, false
	}
	return diagnose.Quote{Source: "the evidence"}, worded
}

func (j *judging) conclude(cases []diagnose.Finding) []diagnose.Finding {
	if len(j.failures) > 0 {
		failed := diagnose.Finding{Verdict: diagnose.Unknown, Summary: "A rule could not be evaluated: " + j.failures[0] + "."}
		failed.Workaround, failed.Error = "Correct the rules file.", j.failures[0]
		return append(cases, failed)
	}
	if len(cases) > 0 {
		return cases
	}
	var findings []diagnose.Finding
	var missing []diagnose.Gap
	undecided := map[string]bool{}
	for _, cluster := range slices.Sorted(maps.Keys(j.gaps)) {
		missing, undecided[cluster] = append(missing, j.gaps[cluster]...), true
	}
	for _, early := range j.early {
		undecided[early.Cluster] = true
	}
	if len(j.early) > 0 {
		first := j.early[0]
		if j.site.NowIsLowerBound {
			first.Summary += " Give --now if the evidence was collected later than its newest timestamp."
		}
		first.Workaround, first.Missing = "", nil
		findings = append(findings, first)
	} else if len(missing) > 0 {
		findings = append(findings, diagnose.NotCollected(missing))
	}
	decided := slices.DeleteFunc(slices.Collect(maps.Keys(j.judged)), func(cluster string) bool { return cluster == "" || undecided[cluster] })
	if len(findings) == 0 || len(decided) > 0 && !undecided[""] {
		findings = append(findings, diagnose.RuledOut(j.clear, decided))
	}
	return findings
}
