package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// link is one object on the way from a Cluster down to a volume.
type link struct {
	snapshot.Meta
	// problem is empty if the object reports none.
	problem string
	since   time.Time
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

// linkOf picks the object's most telling condition, and among equals one that has a message.
func linkOf(object snapshot.Meta) link {
	var worst snapshot.Condition
	for _, c := range object.Conditions {
		if order := cmp.Compare(rank(c), rank(worst)); order > 0 || order == 0 && worst.Message == "" && c.Message != "" {
			worst = c
		}
	}
	// What holds up a deletion matters more than what the deletion has broken.
	if c, ok := object.Condition("Deleting", "True"); ok {
		worst = c
	}
	if rank(worst) == rankNone {
		return link{Meta: object}
	}
	return link{Meta: object, problem: describe(worst), since: worst.Since}
}

func describe(c snapshot.Condition) string {
	text := c.Type + "=" + c.Status
	if c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	if c.Message != "" {
		text += ": " + c.Message
	}
	return text
}

func infrastructureLink(object snapshot.Infrastructure) link {
	if !object.Reconciled() && !object.Created.IsZero() {
		return link{Meta: object.Meta, problem: "has no status", since: object.Created}
	}
	return linkOf(object.Meta)
}

func attachmentLink(attachment snapshot.VolumeAttachment) link {
	l := link{Meta: attachment.Meta, since: latest(attachment.Created, attachment.Deleted)}
	switch {
	case attachment.Error != "" && attachment.Deleting():
		l.problem = fmt.Sprintf("cannot detach from %s: %s", attachment.Node, attachment.Error)
	case attachment.Error != "":
		l.problem = fmt.Sprintf("cannot attach to %s: %s", attachment.Node, attachment.Error)
	}
	return l
}

// machineChain returns the Machine and what lies beneath it, the deepest last.
func (v *survey) machineChain(machine snapshot.Machine) []link {
	m := &v.site.Management
	chain := []link{linkOf(machine.Meta)}
	if machine.Failure != "" {
		chain[0].problem = "failed: " + machine.Failure
	}
	if node, ok := v.kubes.named(machine.ClusterKey()).Nodes.Get("", machine.Node); ok {
		chain = append(chain, nodeLink(node))
	}
	for _, kind := range []snapshot.Objects[snapshot.Infrastructure]{m.VSphereMachines, m.SupervisorMachines} {
		if object, ok := kind.Get(machine.Namespace, machine.Infrastructure); ok {
			chain = append(chain, infrastructureLink(object))
		}
	}
	// CAPV has named VMs after the Machine and after the VSphereMachine.
	for _, name := range distinct([]string{machine.Name, machine.Infrastructure}) {
		if vm, ok := m.VSphereVMs.Get(machine.Namespace, name); ok {
			chain = append(chain, infrastructureLink(vm))
		}
		if vm, ok := m.VirtualMachines.Get(machine.Namespace, name); ok {
			chain = append(chain, linkOf(vm.Meta))
		}
	}
	for _, attachment := range v.attachments[nodeKey{machine.ClusterKey(), machine.Node}] {
		if l := attachmentLink(attachment); l.problem != "" && machine.Deleting() {
			chain = append(chain, l)
		}
	}
	return chain
}

func nodeLink(node snapshot.Node) link {
	for _, c := range node.Conditions {
		if c.Type == "Ready" && c.Status != "True" {
			return link{Meta: node.Meta, problem: describe(c), since: c.Since}
		}
	}
	return link{Meta: node.Meta}
}
