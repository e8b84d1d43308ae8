package action

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/rules"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Check is a claim about the site. The one expression is evaluated on the evidence, on the live site, and, translated,
// by a runbook.
type Check struct {
	// Claim says it in words.
	Claim string `json:"claim"`
	// That says it in CEL.
	That string `json:"that"`
	Scope
}

// Scope gives a check's variables their meaning.
type Scope struct {
	// Cluster is the "namespace/name" to which Cluster API's lists are narrowed, if there is one.
	Cluster string `json:"cluster,omitempty"`
	// Nodes is the cluster whose objects are those of "workload".
	Nodes Target `json:"nodes,omitzero"`
	// Kinds are the variables that the detector declares, as it does.
	Kinds map[string]string `json:"kinds,omitempty"`
}

// Reasons are the checks that must hold just before a write.
type Reasons struct {
	Because []Check `json:"because,omitempty"`
}

func (r Reasons) reasons() []Check { return r.Because }

// query is a compiled Check.
type query struct {
	Check
	*rules.Query
	needs needs
	// function is its translation, which is called name.
	name, function string
}

func (c Check) compile() (query, error) { return c.compileAs(script.Test) }

func (c Check) compileAs(translate func(string, script.Lists) (string, error)) (q query, err error) {
	q = query{Check: c, needs: needs{kinds: map[Target][]snapshot.Kind{}}}
	if q.Query, err = rules.CompileQuery(c.That, c.Kinds); err != nil {
		return q, err
	}
	q.needs.fields = q.Fields()
	body, err := translate(c.That, q.list)
	sum := sha256.Sum256([]byte(body))
	q.name = fmt.Sprintf("claim_%x", sum[:4])
	q.function = fmt.Sprintf("# %s\n%s() (\n  set +e\n%s\n)", script.Printable(strings.Join(strings.Fields(c.That), " ")), q.name, body)
	return q, err
}

// list implements script.Lists, and notes what the check needs.
func (q *query) list(variable string, whole bool) (script.List, bool) {
	if variable == "vcenter.vms" {
		q.needs.vms = true
		return script.List{VMs: true, Resources: []string{"vms"}}, true
	}
	var target Target
	variable, inWorkload := strings.CutPrefix(variable, "workload.")
	if inWorkload {
		target = q.Nodes
	}
	list, kinds := script.List{Kubeconfig: target.kubeconfig()}, q.KindsOf(variable)
	for _, kind := range kinds {
		if namespace, name, narrowed := strings.Cut(q.Cluster, "/"); narrowed && kind.Managing() && !whole && !inWorkload {
			list.Namespace, list.Cluster = namespace, name
		}
		if list.Resources = append(list.Resources, kind.String()); !slices.Contains(q.needs.kinds[target], kind) {
			q.needs.kinds[target] = append(q.needs.kinds[target], kind)
		}
	}
	return list, len(kinds) > 0
}

// Live reports whether the check reads the site at all. It fails if a runbook could not evaluate the check.
func (c Check) Live() (bool, error) {
	q, err := c.compile()
	return q.needs.vms || len(q.needs.kinds) > 0, err
}

// ErrFalse is the failure of a check that could be decided.
var ErrFalse = errors.New("it is not so that")

// On fails unless the evidence shows that the check holds. it is the value of that variable.
func (c Check) On(site *snapshot.Snapshot, it string) error {
	q, err := c.compile()
	if err != nil {
		return err
	}
	return q.holds(site, it)
}

func (q query) holds(site *snapshot.Snapshot, it string) error {
	switch holds, err := q.Holds(site, q.Cluster, q.Nodes.in(site), it); {
	case err != nil:
		return fmt.Errorf("cannot tell whether %s: %w", q.Claim, err)
	case !holds:
		return fmt.Errorf("%w %s", ErrFalse, q.Claim)
	}
	return nil
}

func (e *Env) compile(checks []Check) (queries []query, all needs, err error) {
	all.kinds = map[Target][]snapshot.Kind{}
	for _, check := range checks {
		q, err := check.compile()
		if err != nil {
			return nil, all, err
		}
		queries, all.vms, all.fields = append(queries, q), all.vms || q.needs.vms, append(all.fields, q.needs.fields...)
		for target, kinds := range q.needs.kinds {
			all.kinds[target] = append(all.kinds[target], kinds...)
		}
	}
	return queries, all, nil
}

// verify reads the site afresh, and returns the failure of the first check that does not hold.
func (e *Env) verify(ctx context.Context, checks []Check, it string) error {
	queries, needs, err := e.compile(checks)
	if err != nil {
		return err
	}
	site, err := e.read(ctx, needs)
	for i := 0; err == nil && i < len(queries); i++ {
		err = queries[i].holds(site, it)
	}
	return err
}

// prepare connects to what the checks read.
func (e *Env) prepare(ctx context.Context, checks []Check) error {
	_, needs, err := e.compile(checks)
	for target := range needs.kinds {
		if err == nil {
			err = target.Prepare(ctx, e)
		}
	}
	if err == nil && needs.vms {
		err = onVCenter{}.Prepare(ctx, e)
	}
	return err
}

// claims returns the checks as arguments of the runbook's functions, and adds their definitions to the script.
func (s *Script) claims(checks []Check) (arguments []string) {
	for _, check := range checks {
		// A plan has only checks that compile.
		q, _ := check.compile()
		s.Functions, arguments = append(s.Functions, q.function), append(arguments, script.Join(script.Printable(check.Claim), q.name))
	}
	return arguments
}

// onlyIf returns commands that stop a runbook unless the checks hold.
func (s *Script) onlyIf(checks ...Check) (commands []string) {
	for _, claim := range s.claims(checks) {
		commands = append(commands, "only_if "+claim)
	}
	return commands
}
