package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	remediateAnnotation = "cluster.x-k8s.io/remediate-machine"
	replacementLasts    = "A Machine that Cluster API has replaced does not come back."
)

// Replace has Cluster API recreate the one control plane Machine that cannot join. It chooses it when applied,
// because a health check may have replaced the planned one since.
type Replace struct {
	Target
	ControlPlane Object `json:"controlPlane"`
	// Cluster is the name of the control plane's Cluster.
	Cluster string `json:"cluster"`
	// Planned is what Stuck gave when the plan was made.
	Planned []Object `json:"-"`
	// Delete is for a cluster with no health check, in which nothing reads the remediation annotation.
	Delete bool `json:"delete,omitempty"`
}

// Stuck returns the control plane's Machines that have no Node, and were bootstrapped with machineadm and with a mount
// that the control plane no longer has. One that was made since is merely still starting, and one that was made
// before machineadm has run, and has only lost its nodeRef in a move or a restore.
func Stuck(m *snapshot.Kube, plane snapshot.ControlPlane) (stuck []Object) {
	dropped := func(entry []string) bool {
		return !slices.ContainsFunc(plane.Mounts, func(kept []string) bool { return snapshot.MountPoint(kept) == snapshot.MountPoint(entry) })
	}
	for _, machine := range membersOf(m, plane) {
		config, _ := m.Configs.Get(machine.Namespace, machine.Config)
		if machine.Node == "" && !machine.Deleting() && config.RunsMachineadm && slices.ContainsFunc(config.Mounts, dropped) {
			stuck = append(stuck, Of(machine.Meta))
		}
	}
	return stuck
}

func membersOf(m *snapshot.Kube, plane snapshot.ControlPlane) []snapshot.Machine {
	return slices.DeleteFunc(m.Machines.InCluster(plane.ClusterKey()), func(machine snapshot.Machine) bool { return !machine.ControlPlane })
}

func (r Replace) subjects() []string {
	subjects := []string{r.ControlPlane.String()}
	for _, machine := range r.Planned {
		subjects = append(subjects, machine.String())
	}
	return subjects
}

func (r Replace) needs() needs {
	n := needs{target: r.Target, allNodes: true, helpful: []snapshot.Kind{snapshot.KindCluster},
		kinds: []snapshot.Kind{snapshot.KindControlPlane, snapshot.KindMachine, snapshot.KindConfig}}
	if r.Delete {
		n.kinds = append(n.kinds, snapshot.KindHealthCheck)
	}
	return n
}

func (r Replace) reason(site *snapshot.Snapshot) error {
	m := r.in(site)
	plane, ok := m.ControlPlanes.Get(r.ControlPlane.Namespace, r.ControlPlane.Name)
	if !ok {
		return fmt.Errorf("%s is gone", r.ControlPlane)
	}
	members, stuck := membersOf(m, plane), Stuck(m, plane)
	joined := len(slices.DeleteFunc(slices.Clone(members), func(machine snapshot.Machine) bool { return machine.Node == "" || machine.Deleting() }))
	if 2*joined <= plane.Replicas || joined == 0 {
		return fmt.Errorf("only %d of the control plane's %d Machines have a Node, as after a move or a restore: etcd's quorum is not assured", joined, len(members))
	}
	if len(stuck) == 0 {
		return nil
	}
	if cluster, _ := clusterOf(m, plane); cluster.Paused {
		return fmt.Errorf("%s is paused, so what its Machines report may be out of date", cluster)
	}
	for _, machine := range members {
		if fault := unfit(machine); fault != "" && machine.Name != stuck[0].Name {
			return fmt.Errorf("%s %s, so replacing %s too could cost etcd its quorum", machine, fault, stuck[0])
		}
	}
	machine, _ := m.Machines.Get(stuck[0].Namespace, stuck[0].Name)
	nodes := nodesOf(site, plane, members)
	if node, runs := nodes.Find(func(node snapshot.Node) bool {
		return node.Ready && (node.Name == machine.Name || node.ProviderID != "" && node.ProviderID == machine.ProviderID)
	}); runs {
		return fmt.Errorf("%s is not stuck: its %s is Ready", machine, node)
	}
	if !r.Delete {
		return nil
	}
	// A remediation has Cluster API's own checks behind it. A deletion has only these.
	switch check, checked := m.ControlPlaneCheck(plane.ClusterKey()); {
	case checked:
		return fmt.Errorf("%s watches the control plane, so %s must not be deleted", check, machine)
	case joined < 2:
		return fmt.Errorf("%s may be one of etcd's two members, so deleting it could cost the quorum: give the control plane a health check", machine)
	case !nodes.Collected:
		return fmt.Errorf("only the workload cluster's Nodes can show that %s runs none, and they were not collected: give --workload-kubeconfig", machine)
	}
	return nil
}

// unfit says why a Machine cannot be counted on as an etcd member. It is empty if it can.
func unfit(machine snapshot.Machine) string {
	switch {
	case machine.Deleting():
		return "is being deleted"
	case machine.Node == "":
		return "has no Node"
	case machine.Annotated(remediateAnnotation):
		return "is marked for remediation"
	}
	for _, c := range machine.Conditions {
		if (c.Type == "EtcdMemberHealthy" || c.Type == "NodeReady") && c.Status != "True" || c.Type == "NodeHealthy" && c.Status == "False" {
			return "has " + c.Type + "=" + c.Status
		}
	}
	return ""
}

// nodesOf finds the cluster that the Machines make up, which may be the management cluster itself.
func nodesOf(site *snapshot.Snapshot, plane snapshot.ControlPlane, members []snapshot.Machine) snapshot.List[snapshot.Node] {
	for _, kube := range site.Kubes() {
		if kube.Name == plane.ClusterKey() || slices.ContainsFunc(members, func(machine snapshot.Machine) bool {
			node, _ := kube.Nodes.Get("", machine.Node)
			return machine.ProviderID != "" && node.ProviderID == machine.ProviderID
		}) {
			return kube.Nodes.List
		}
	}
	return snapshot.List[snapshot.Node]{}
}

// anyMachine stands for a Machine that has yet to be chosen.
func (r Replace) anyMachine() Object {
	return Of(snapshot.Meta{Ref: snapshot.Ref{Kind: snapshot.KindMachine, Version: r.ControlPlane.Version, Namespace: r.ControlPlane.Namespace}})
}

// verbs are kubectl's and the API's.
func (r Replace) verbs() (command, request string, arguments []string) {
	if r.Delete {
		return "delete", "delete", []string{"--wait=false", "--ignore-not-found"}
	}
	return "annotate", "patch", []string{"--overwrite", remediateAnnotation + "="}
}

// prove also tries the Machines that may be chosen, since a webhook can refuse what authorization allows.
func (r Replace) prove(ctx context.Context, env *Env) error {
	_, verb, _ := r.verbs()
	if err := env.review(ctx, r.Target, verb, r.anyMachine()); err != nil {
		return err
	}
	site, err := env.read(ctx, needs{target: r.Target, kinds: r.needs().kinds})
	if err != nil {
		return err
	}
	plane, _ := r.in(site).ControlPlanes.Get(r.ControlPlane.Namespace, r.ControlPlane.Name)
	plane.Mounts = nil
	return r.replace(ctx, env, Stuck(r.in(site), plane))
}

// Command implements Action.
func (r Replace) Command() string {
	if len(r.Planned) == 0 {
		return ": no such Machine existed when the plan was made"
	}
	verb, _, arguments := r.verbs()
	return r.kubectlOn(verb, r.Planned[0], arguments...)
}

// Script implements Action.
func (r Replace) Script() Script {
	verb, request, arguments := r.verbs()
	namespace := r.ControlPlane.Namespace
	choose := script.Join("stuck_machine", namespace, r.Cluster, r.ControlPlane.argument(), verb)
	change := fmt.Sprintf(`%s "%s/$stuck" %s`, r.kubectl(verb, "-n", namespace), snapshot.KindMachine, script.Join(arguments...))
	s := Script{Caveat: replacementLasts, Guards: []string{"stuck=$(" + choose + " now)"}, Run: []string{`[ -z "$stuck" ] || ` + change}}
	s.Checks = []string{r.expectAllowed(request, r.anyMachine()), strings.Join([]string{
		"stuck=$(" + choose + " later)", `[ -z "$stuck" ] || ` + rehearse(r.anyMachine(), change),
	}, "\n")}
	if r.Delete {
		s.Checks = slices.Insert(s.Checks, 0, `kubectl --kubeconfig "$`+WorkloadVariable+`" get nodes >/dev/null`)
	}
	return s
}

// Apply implements Action.
func (r Replace) Apply(ctx context.Context, env *Env) error {
	site, err := env.justify(ctx, r)
	if err != nil {
		return err
	}
	plane, _ := r.in(site).ControlPlanes.Get(r.ControlPlane.Namespace, r.ControlPlane.Name)
	return r.replace(ctx, env, Stuck(r.in(site), plane))
}

// replace takes only the first Machine, and spares it if it has joined at the last moment.
func (r Replace) replace(ctx context.Context, env *Env, stuck []Object) error {
	client, err := env.kube(ctx, r.Target)
	if err != nil || len(stuck) == 0 {
		return err
	}
	machine := stuck[0]
	err = untilNoConflict(machine, func() error {
		current, err := env.get(ctx, r.Target, machine)
		if err != nil || (Path{"status", "nodeRef"}).in(current.Object) != nil || current.GetDeletionTimestamp() != nil {
			return err
		}
		if err := env.Record(machine.String(), lasting{Target: &r.Target, Reason: replacementLasts}); err != nil {
			return err
		}
		if r.Delete {
			return client.DeleteVersion(ctx, machine.ref(), current.GetResourceVersion())
		}
		patch := map[string]any{}
		Path{"metadata", "resourceVersion"}.set(patch, current.GetResourceVersion())
		Path{"metadata", "annotations", remediateAnnotation}.set(patch, "")
		return client.Patch(ctx, machine.ref(), types.MergePatchType, []byte(compact(patch)))
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
