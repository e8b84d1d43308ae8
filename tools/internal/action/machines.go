package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	remediateAnnotation = "cluster.x-k8s.io/remediate-machine"
	replacementLasts    = "A Machine that Cluster API has replaced does not come back."
	deletionLasts       = "A deleted object does not come back."
)

// machineChecks keep the loss of a Machine from costing etcd its quorum, or a cluster a running Node. name is CEL.
// A Machine that is only marked has its health check's and its control plane's own checks behind it. noNode is
// apart, since only it needs the workload cluster.
func machineChecks(scope Scope, name string, marked bool) (checks []Check, noNode Check) {
	const (
		isMember = `'cluster.x-k8s.io/control-plane' in m.?metadata.labels.orValue({})`
		hasNode  = `m.?status.nodeRef.name.hasValue()`
	)
	namespace, cluster, _ := strings.Cut(scope.Cluster, "/")
	expand := strings.NewReplacer(
		"MACHINE", "machines.named("+name+")",
		"IS_MEMBER", "machines.named("+name+").exists(m, "+isMember+")",
		"OTHERS", "machines.filter(m, "+isMember+" && m.name() != "+name+")",
		"JOINED", hasNode+" && !m.deleting()",
		"UNMARKED", "!('"+remediateAnnotation+"' in m.?metadata.annotations.orValue({}))",
		"CLUSTER", fmt.Sprintf("clusters.named(%q, %q)", namespace, cluster),
	).Replace
	check := func(claim, that string) Check { return Check{Claim: claim, That: expand(that), Scope: scope} }
	noNode = check("the Machine has no Ready Node", `MACHINE.all(m, !workload.nodes.exists(n, n.condition('Ready').status == 'True' &&
		(n.name() in [m.name(), m.?status.nodeRef.name.orValue('')] || n.?spec.providerID.orValue('-') == m.?spec.providerID.orValue(''))))`)
	checks = []Check{
		check("the other control plane Machines that have a Node are a majority, which etcd's quorum needs",
			`!IS_MEMBER || kubeadmcontrolplanes.exists(k, 2 * OTHERS.filter(m, JOINED).size() > k.?spec.replicas.orValue(1))`),
		check("the Cluster is not paused, so that what its Machines report is up to date",
			`CLUSTER.exists(c, !c.?spec.paused.orValue(false) && !('cluster.x-k8s.io/paused' in c.?metadata.annotations.orValue({})))`),
		check("every other control plane Machine is healthy, has a Node and is staying, which etcd's quorum needs",
			`!IS_MEMBER || OTHERS.all(m, JOINED && UNMARKED && m.condition('NodeHealthy').status != 'False' &&
				m.condition('EtcdMemberHealthy').status in ['', 'True'] && m.condition('NodeReady').status in ['', 'True'])`),
		check("no other Machine is being replaced",
			`IS_MEMBER || MACHINE.all(m, m.deleting()) || machines.all(m, m.name() == `+name+` || !m.deleting() && UNMARKED)`),
	}
	if marked {
		return append(checks, check("the Machine reports no Node, or an unhealthy one", `MACHINE.all(m, !`+hasNode+` || m.condition('NodeHealthy').status == 'False')`)), noNode
	}
	return append(checks, check("etcd has two other members, so that it can do without this one", `!IS_MEMBER || OTHERS.size() >= 2`)), noNode
}

// Replace has Cluster API recreate one Machine. It chooses it when applied, because a health check may have replaced
// the planned one since.
type Replace struct {
	// Machine lists the Machine, or none. Its Claim is a noun.
	Machine Check `json:"machine"`
	// Version is that of the Machines' API.
	Version string `json:"version"`
	// Delete is for a cluster with no health check, in which nothing reads the remediation annotation.
	Delete bool `json:"delete,omitempty"`
	// Leave is for evidence without the Nodes, in which nothing shows that the Machine has none. Its health check can
	// look, and replaces it in its own time.
	Leave bool `json:"leave,omitempty"`
	// In the reasons, "it" is the Machine's name.
	Reasons
	// Planned is the Machine that the evidence shows, if any.
	Planned string `json:"-"`
}

// Choose returns the name of the Machine, or nothing.
func (r Replace) Choose(site *snapshot.Snapshot) (string, error) {
	q, err := r.Machine.compileAs(script.Names)
	if err != nil {
		return "", err
	}
	names, err := q.Names(site, q.Cluster, q.Nodes.in(site), snapshot.KindMachine)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot tell which is %s: %w", r.Machine.Claim, err)
	case len(names) > 1:
		return "", fmt.Errorf("each of %s could be %s, and a fix replaces only one", strings.Join(names, ", "), r.Machine.Claim)
	}
	return strings.Join(names, ""), nil
}

func (r Replace) reasons() []Check {
	checks, noNode := machineChecks(r.Machine.Scope, "it", !r.Delete)
	if !r.Leave {
		checks = append(checks, noNode)
	}
	return slices.Concat(checks, r.Because)
}

// object stands for any Machine if the name is empty.
func (r Replace) object(name string) Object {
	namespace, _, _ := strings.Cut(r.Machine.Cluster, "/")
	kind := snapshot.KindMachine
	return Object{Group: kind.Group, Version: r.Version, Kind: kind.Name, Resource: kind.Resource, Namespace: namespace, Name: name}
}

func (r Replace) subjects() []string {
	if r.Planned == "" {
		return nil
	}
	return []string{r.object(r.Planned).String()}
}

// verbs are kubectl's and the API's.
func (r Replace) verbs() (command, request string, arguments []string) {
	if r.Delete {
		return "delete", "delete", []string{"--wait=false", "--ignore-not-found"}
	}
	return "annotate", "patch", []string{"--overwrite", remediateAnnotation + "="}
}

// leaves also holds for a plan that is resumed without the workload cluster.
func (r Replace) leaves(env *Env) bool {
	return r.Leave || !r.Delete && r.Machine.Nodes.Config(env.Access) == nil
}

// Prepare implements Action.
func (r Replace) Prepare(ctx context.Context, env *Env) error {
	if r.leaves(env) {
		return nil
	}
	return env.prepare(ctx, r.reasons())
}

// prove also tries the Machine of the moment, since a webhook can refuse what authorization allows.
func (r Replace) prove(ctx context.Context, env *Env) error {
	if r.leaves(env) {
		return nil
	}
	_, verb, _ := r.verbs()
	if err := env.review(ctx, Target{}, verb, r.object("")); err != nil {
		return err
	}
	return r.Apply(ctx, env)
}

// Apply implements Action. A Machine that changes after its checks is chosen and checked again.
func (r Replace) Apply(ctx context.Context, env *Env) error {
	q, err := r.Machine.compileAs(script.Names)
	if err != nil || r.leaves(env) {
		return err
	}
	choose := func() (string, error) {
		site, err := env.read(ctx, q.needs)
		if err != nil {
			return "", err
		}
		return r.Choose(site)
	}
	return untilNoConflict(r.object(""), func() error {
		name, err := choose()
		if err != nil || name == "" {
			return err
		}
		return env.remove(ctx, Target{}, r.object(name), !r.Delete, replacementLasts, func() error {
			if again, err := choose(); err != nil || again != name {
				return errors.Join(err, apierrors.NewConflict(schema.GroupResource{Resource: "machines"}, name, errors.New("it no longer matches")))
			}
			return env.justify(ctx, r, name)
		})
	})
}

// Command implements Action.
func (r Replace) Command() string {
	if r.Leave {
		return ": the Machine is left to its health check"
	}
	if r.Planned == "" {
		return ": no such Machine existed when the plan was made"
	}
	verb, _, arguments := r.verbs()
	return Target{}.kubectlOn(verb, r.object(r.Planned), arguments...)
}

// Script implements Action.
func (r Replace) Script() Script {
	if r.Leave {
		return Script{Run: []string{r.Command()}}
	}
	verb, request, arguments := r.verbs()
	q, _ := r.Machine.compileAs(script.Names)
	s := Script{Caveat: replacementLasts, Functions: []string{q.function}}
	machines, noun := r.object(""), script.Printable(r.Machine.Claim)
	change := fmt.Sprintf(`%s "%s/$it" %s`, Target{}.kubectl(verb, "-n", machines.Namespace), snapshot.KindMachine, script.Join(arguments...))
	choose := func(then string) string {
		commands := slices.Concat(
			[]string{`[ "$(echo "$it" | grep -c '')" -eq 1 ] || ` + script.Join("stop", "several could be "+noun), "{ complaint=$(exec 2>&1 >&3"},
			s.onlyIf(r.reasons()...), []string{then, "); } 3>&1 || replaced_meanwhile " + q.name})
		return "it=$(" + q.name + ") || " + script.Join("stop", "cannot tell which is "+noun) + "\nif [ -n \"$it\" ]; then\n  " + strings.Join(commands, "\n  ") + "\nfi"
	}
	s.Checks, s.Run = []string{Target{}.expectAllowed(request, machines), choose(rehearse(machines, change))}, []string{choose(change)}
	if !r.Delete && r.Machine.Nodes.Workload != "" {
		// In braces, the variable is not one that the runbook demands.
		for i, function := range s.Functions {
			s.Functions[i] = strings.ReplaceAll(function, r.Machine.Nodes.kubeconfig(), `"${`+WorkloadVariable+`}"`)
		}
		ifGiven := `if [ -n "${` + WorkloadVariable + `:-}" ]; then` + "\n"
		s.Checks[1] = ifGiven + s.Checks[1] + "\nfi"
		s.Run[0] = ifGiven + s.Run[0] + "\nelse\n  " + script.Join("say", WorkloadVariable+" is not set, so the Machine is left to its health check") + "\nfi"
	}
	return s
}

// Delete deletes one object. Admit says which kinds it may.
type Delete struct {
	Target
	Object Object `json:"object"`
	Reasons
}

func (d Delete) subjects() []string { return []string{d.Object.String()} }

func (d Delete) prove(ctx context.Context, env *Env) error { return d.Apply(ctx, env) }

// Apply implements Action.
func (d Delete) Apply(ctx context.Context, env *Env) error {
	return untilNoConflict(d.Object, func() error {
		return env.remove(ctx, d.Target, d.Object, false, deletionLasts, func() error { return env.justify(ctx, d, "") })
	})
}

// Command implements Action.
func (d Delete) Command() string {
	return d.kubectlOn("delete", d.Object, "--wait=false", "--ignore-not-found")
}

// Script implements Action.
func (d Delete) Script() Script {
	s := Script{Checks: append(d.expectSame(d.Object), rehearse(d.Object, d.Command())), Run: []string{d.Command()}, Caveat: deletionLasts}
	// An earlier step may have taken it, and a namesake its place.
	uid := d.kubectlOn("get", d.Object, "--ignore-not-found", "-o", "jsonpath={.metadata.uid}")
	if d.Object.UID != "" {
		s.Run = []string{"uid=$(" + uid + ")\n[ \"$uid\" != " + script.Join(d.Object.UID) + " ] || " + d.Command()}
	}
	return s
}

// remove deletes an object, or marks it for remediation, unless it is going or has changed since justify was called.
func (e *Env) remove(ctx context.Context, target Target, object Object, mark bool, lasts string, justify func() error) error {
	client, err := e.kube(ctx, target)
	if err != nil {
		return err
	}
	current, err := e.get(ctx, target, object)
	if apierrors.IsNotFound(err) || errors.Is(err, errNamesake) || err == nil && current.GetDeletionTimestamp() != nil {
		return nil
	}
	if err == nil {
		err = justify()
	}
	if err == nil {
		err = e.Record(object.String(), lasting{Target: &target, Reason: lasts})
	}
	if err != nil {
		return err
	}
	if mark {
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": current.GetResourceVersion(), "annotations": map[string]string{remediateAnnotation: ""}}}
		err = client.Patch(ctx, object.ref(), types.MergePatchType, []byte(compact(patch)))
	} else {
		err = client.DeleteVersion(ctx, object.ref(), current.GetResourceVersion())
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
