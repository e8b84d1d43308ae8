package stuck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// member is one object of a chain, with the problem that it reports.
type member struct {
	snapshot.Raw
	// problem is empty if the object reports none.
	problem string
	since   time.Time
	// explicit means that the problem is an error, and not a wait.
	explicit bool
}

// The ranks of a condition as a cause, the most telling last.
const (
	rankNone = iota
	rankSummary
	rankUnknown
	rankDeleting
	rankFalse
)

// rank goes by Cluster API's naming: types with these endings are good when true, unlike Paused or RollingOut.
func rank(c snapshot.Condition) int {
	good := slices.ContainsFunc([]string{"Ready", "Available", "Provisioned", "Healthy", "Succeeded", "Created", "Initialized", "Reconciled", "Probe"},
		func(ending string) bool { return strings.HasSuffix(c.Type, ending) })
	switch {
	case c.Type == "Deleting" && c.Status == "True":
		return rankDeleting
	case !good || c.Status == "True":
		return rankNone
	case c.Type == "Ready" || c.Type == "Available":
		return rankSummary
	case c.Status == "False":
		return rankFalse
	}
	return rankUnknown
}

var (
	errorReason  = regexp.MustCompile(`Fail|Error|NotFound|Unreachable|Invalid|Denied|Exhausted`)
	errorMessage = regexp.MustCompile(`(?i)\b(failed to|unable to|cannot|error|denied|not found)\b`)
	// Cluster API words these as failures while a healthy Machine joins or drains.
	passing = regexp.MustCompile(`Node|Etcd|Pod|Probe|Inspection|Drain|Connection|ComponentsHealthy`)
)

// taskFailure is CAPV's reason for any task that vCenter has failed. It has only the severity Info.
const taskFailure = "TaskFailure"

// isError tells a condition that states an error from one that waits. From v1beta2 on, a provider's condition has no
// severity, and only its message tells.
func isError(kind snapshot.Kind, c snapshot.Condition) bool {
	if rank(c) == rankNone || c.Status != "False" || c.Severity == "Info" && c.Reason != taskFailure || passing.MatchString(c.Type+c.Reason) {
		return false
	}
	ofProvider := kind.Group != snapshot.KindMachine.Group && kind != snapshot.KindControlPlane || c.Type == "InfrastructureReady"
	return c.Severity == "Error" || errorReason.MatchString(c.Reason) || ofProvider && errorMessage.MatchString(c.Message)
}

// failed reports a terminal failure.
func failed(object snapshot.Raw) bool {
	return object.Failure() != "" || strings.EqualFold(phase(object), "Failed")
}

// memberOf picks the object's most telling condition: an error before a wait, and among equals one that has a message.
func memberOf(object snapshot.Raw) member {
	weight := func(c snapshot.Condition) int {
		if isError(object.Kind, c) {
			return rankFalse + rank(c)
		}
		return rank(c)
	}
	var worst snapshot.Condition
	for _, c := range object.Conditions {
		if order := cmp.Compare(weight(c), weight(worst)); order > 0 || order == 0 && worst.Message == "" && c.Message != "" {
			worst = c
		}
	}
	// What holds up a deletion matters more than what the deletion has broken.
	if c, ok := object.Condition("Deleting", "True"); ok {
		worst = c
	}
	o := member{Raw: object}
	if rank(worst) != rankNone {
		o.problem, o.since, o.explicit = worst.String(), worst.Since, isError(object.Kind, worst)
	}
	if failed(object) {
		o.problem, o.explicit = "failed: "+cmp.Or(object.Failure(), o.problem, object.Text("status", "message"), "its phase is "+phase(object)), true
	}
	return o
}

func infrastructureMember(object snapshot.Raw) member {
	// From v1.13 CAPV writes Paused before it does any work.
	onlyPaused := len(object.Conditions) == 1 && object.Conditions[0].Type == "Paused" && object.Conditions[0].Status == "False" && !object.Fields().Bool("status", "ready")
	if (onlyPaused || !snapshot.Reconciled(object)) && !object.Created.IsZero() && !object.Partial && !failed(object) {
		return member{Raw: object, problem: "has no status", since: object.Created}
	}
	return memberOf(object)
}

func attachmentMember(attachment snapshot.Raw) member {
	o := member{Raw: attachment, since: latest(attachment.Created, attachment.Deleted)}
	switch node, failure := attachment.Text("spec", "nodeName"), snapshot.AttachmentError(attachment); {
	case failure != "" && attachment.Deleting():
		o.problem = fmt.Sprintf("cannot detach from %s: %s", node, failure)
	case failure != "":
		o.problem = fmt.Sprintf("cannot attach to %s: %s", node, failure)
	}
	o.explicit = o.problem != ""
	return o
}

// machineChain returns the Machine and what lies beneath it, the deepest last.
func (v *survey) machineChain(machine snapshot.Raw) []member {
	m, infrastructure := v.management, machine.Text("spec", "infrastructureRef", "name")
	chain := []member{memberOf(machine)}
	if config, ok := m.Of(snapshot.KindConfig).Get(machine.Namespace, machine.Text("spec", "bootstrap", "configRef", "name")); ok && memberOf(config).explicit {
		chain = append(chain, memberOf(config))
	}
	if node, ok := cmp.Or(v.kubes[machine.ClusterKey()], &snapshot.Kube{}).Of(snapshot.KindNode).Get("", snapshot.NodeName(machine)); ok {
		chain = append(chain, nodeMember(node))
	}
	for _, kind := range []snapshot.Kind{snapshot.KindVSphereMachine, snapshot.KindSupervisorMachine} {
		if object, ok := m.Of(kind).Get(machine.Namespace, infrastructure); ok {
			chain = append(chain, infrastructureMember(object))
		}
	}
	// CAPV has named VMs after the Machine and after the VSphereMachine.
	for _, name := range slices.Compact([]string{machine.Name, infrastructure}) {
		if vm, ok := m.Of(snapshot.KindVSphereVM).Get(machine.Namespace, name); ok {
			chain = append(chain, infrastructureMember(vm))
		}
		if vm, ok := m.Of(snapshot.KindVirtualMachine).Get(machine.Namespace, name); ok {
			chain = append(chain, memberOf(vm))
		}
	}
	for _, attachment := range v.attachments[inCluster{machine.ClusterKey(), snapshot.NodeName(machine)}] {
		if o := attachmentMember(attachment); o.problem != "" && machine.Deleting() {
			chain = append(chain, o)
		}
	}
	return chain
}

func nodeMember(node snapshot.Raw) member {
	for _, c := range node.Conditions {
		if c.Type == "Ready" && c.Status != "True" {
			c.Status = cmp.Or(c.Status, "False or Unknown") // A table does not say which.
			return member{Raw: node, problem: c.String(), since: c.Since}
		}
	}
	return member{Raw: node}
}
