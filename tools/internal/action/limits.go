package action

import (
	"fmt"
	"slices"
	"strings"
)

// Limits keeps the edits and deletions of one plan from doing what no reason of a fix's own can make safe. It refuses
// some, and adds the checks that others need.
type Limits struct {
	Scope Scope
	// machine is the one that the plan removes.
	machine string
}

// Edit returns the edit with any checks that it needs.
func (l *Limits) Edit(e Edit) (Edit, error) {
	after, err := e.Result()
	if err != nil {
		return e, err
	}
	changes := func(path ...string) bool { return !equal(Path(path).in(e.Seen), Path(path).in(after)) }
	is := func(kinds ...string) bool { return slices.Contains(kinds, e.Object.Kind) }
	annotates := func(key string) bool {
		return changes("metadata", "annotations", key) && Path{"metadata", "annotations", key}.in(after) != nil
	}
	var harm string
	switch finalizers := changes("metadata", "finalizers"); {
	case changes("status"), changes("metadata", "ownerReferences"),
		is("Machine") && (changes("metadata", "labels", "cluster.x-k8s.io/control-plane") || changes("metadata", "labels", "cluster.x-k8s.io/cluster-name")):
		harm = "its status and owners, or what it is a part of"
	case is("KubeadmControlPlane") && changes("spec", "replicas"), changes("spec", "topology", "controlPlane", "replicas"):
		harm = "the control plane's size, which could cost etcd its quorum"
	case e.Object.ref().Kind.Managing() && replicas(after["spec"]) < replicas(e.Seen["spec"]), changes("spec", "powerState"):
		harm = "it so that running Nodes stop"
	case annotates(remediateAnnotation):
		harm = "its mark for remediation, which is for a replace step"
	case annotates("machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"),
		finalizers && is("PersistentVolume", "PersistentVolumeClaim", "Cluster", "KubeadmControlPlane"),
		changes("spec", "persistentVolumeReclaimPolicy") && Path{"spec", "persistentVolumeReclaimPolicy"}.in(after) != "Retain":
		harm = "what keeps its data from being destroyed"
	case finalizers && is("Machine", "VSphereMachine", "VSphereVM", "VirtualMachine"):
		e.Because, err = l.machineGoes(e.Object, e.Seen, e.Because)
	case is("Node") && strings.Count(compact(Path{"spec", "taints"}.in(after)), "NoExecute") > strings.Count(compact(Path{"spec", "taints"}.in(e.Seen)), "NoExecute"):
		e.Because = append(e.Because, l.nodeCheck(e.Target, e.Object, "is not Ready", "n.condition('Ready').status != 'True'"))
	}
	// A put-back is made whatever the site has become, so it must be one that needs no check.
	if e.Tidies && len(e.Because) > 0 {
		harm = "that in a step that puts something back"
	}
	if harm != "" {
		return e, fmt.Errorf("%s is left alone: no fix may change %s", e.Object, harm)
	}
	return e, err
}

// replicas adds up the fields of that name.
func replicas(value any) (sum float64) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			sum += replicas(item)
		}
	case map[string]any:
		sum, _ = clone(value["replicas"]).(float64)
		for _, field := range value {
			sum += replicas(field)
		}
	}
	return sum
}

// Delete returns the deletion with any checks that it needs.
func (l *Limits) Delete(d Delete, manifest map[string]any) (_ Delete, err error) {
	switch d.Object.Kind {
	case "Pod", "VolumeAttachment":
	case "Node":
		d.Because = append(d.Because, l.nodeCheck(d.Target, d.Object, "is not Ready and has no volume",
			"n.condition('Ready').status != 'True' && !n.?status.volumesAttached.hasValue()"))
	case "Machine", "VSphereMachine":
		d.Because, err = l.machineGoes(d.Object, manifest, d.Because)
	default:
		err = fmt.Errorf("%s is left alone: a fix may delete only a Pod, VolumeAttachment, Node, Machine or VSphereMachine", d.Object)
	}
	return d, err
}

// Replace fails if the plan removes another Machine too.
func (l *Limits) Replace() error { return l.claim("the one that is replaced") }

func (l *Limits) claim(machine string) error {
	if !strings.Contains(l.Scope.Cluster, "/") {
		return fmt.Errorf("the Machine %s is left alone: the finding is not about its Cluster", machine)
	}
	if l.machine != "" && (l.machine != machine || strings.Contains(machine, " ")) {
		return fmt.Errorf("a fix replaces one Machine at a time, and this plan has two: %s and %s", l.machine, machine)
	}
	l.machine = machine
	return nil
}

func (l *Limits) nodeCheck(target Target, node Object, claim, that string) Check {
	return Check{Claim: node.String() + " " + claim, That: fmt.Sprintf("workload.nodes.named(%q).all(n, %s)", node.Name, that), Scope: Scope{Nodes: target}}
}

// machineGoes adds the checks for the loss of a Machine, or of a part of one.
func (l *Limits) machineGoes(o Object, manifest map[string]any, because []Check) ([]Check, error) {
	machine := o.Name
	if owner, ok := (Path{"metadata", "ownerReferences", "[kind=Machine]", "name"}).in(manifest).(string); ok {
		machine = owner
	}
	if err := l.claim(machine); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%q", machine)
	if cluster := fmt.Sprint(o.Namespace, "/", Path{"metadata", "labels", "cluster.x-k8s.io/cluster-name"}.in(manifest)); cluster != l.Scope.Cluster {
		return nil, fmt.Errorf("%s is left alone: it is not labelled as a part of %s", o, l.Scope.Cluster)
	}
	checks, noNode := machineChecks(l.Scope, name, false)
	because = append(append(because, checks...), noNode)
	if o.Kind == "Machine" {
		return because, nil
	}
	// Going round the Machine skips its drain and its wait for volumes, and a VM is destroyed with the disks that it lists.
	id, _ := Path{"spec", "providerID"}.in(manifest).(string)
	return append(because, Check{Claim: "vCenter has no VM for " + o.String(), Scope: l.Scope, That: fmt.Sprintf(
		"!vcenter.vms.exists(vm, vm.name in [%q, %s] || vm.uuid != '' && vm.uuid.lowerAscii() == %q)", o.Name, name, strings.ToLower(strings.TrimPrefix(id, "vsphere://")))}), nil
}
