package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const diskCause = "A volume moved to another node while the VM that it left still lists its disk. " +
	"That VM's Node was deleted when it shut down, so the detach never reached vCenter, and the VM cannot power on while another holds the disk's lock."

// SharedDisk is a volume's disk that a VM lists although the volume has moved on.
type SharedDisk struct {
	Kube   *snapshot.Kube
	Volume snapshot.PersistentVolume
	// Stale are the VMs that should not list it. It is empty if the evidence does not tell which those are.
	Stale []snapshot.VM
}

// ShutdownNodeDetach looks for an in-tree vSphere volume that was never detached from a node that shut down.
func ShutdownNodeDetach(s *snapshot.Snapshot) Diagnosis[SharedDisk] {
	var d Diagnosis[SharedDisk]
	var missing []Gap
	var clusters []string
	if len(s.Workloads) == 0 && (s.Management.Name == "" || len(s.Management.Clusters.Items) > 0) {
		missing = []Gap{{What: "a workload cluster's persistentvolumes", Command: "kubectl get persistentvolumes,nodes -o yaml"}}
	}
	holders := holdersByDisk(s.VCenter.VMs.Items)
	for _, kube := range s.Kubes() {
		clusters = append(clusters, kube.Name)
		volumes := kube.PersistentVolumes.Where(func(v snapshot.PersistentVolume) bool { return v.Disk != "" })
		gaps := needKind(kube, snapshot.KindPersistentVolume, kube.PersistentVolumes)
		if len(gaps)+len(volumes) > 0 {
			gaps = append(gaps, needVMs(s)...)
		}
		if len(gaps) > 0 {
			suspectFromDetachErrors(s, &d, kube, gaps)
		}
		missing = append(missing, gaps...)
		for _, volume := range volumes {
			missing = append(missing, judgeDisk(s, &d, SharedDisk{Kube: kube, Volume: volume}, holders[volume.Disk])...)
		}
	}
	d.settle(missing, "No in-tree vSphere volume is listed by a VM that it has left."+checked(clusters))
	return d
}

func holdersByDisk(vms []snapshot.VM) map[string][]snapshot.VM {
	holders := map[string][]snapshot.VM{}
	for _, vm := range vms {
		for _, disk := range vm.Disks {
			holders[disk.Path] = append(holders[disk.Path], vm)
		}
	}
	return holders
}

// judgeDisk returns what it lacked to rule the disk out.
func judgeDisk(s *snapshot.Snapshot, d *Diagnosis[SharedDisk], disk SharedDisk, holders []snapshot.VM) []Gap {
	kube := disk.Kube
	switch {
	case len(holders) >= 2:
		disk.Stale = disk.staleAmong(holders)
		d.add(diskFinding(s, disk, holders), disk)
	case len(holders) == 0 || !holders[0].PoweredOff || slices.ContainsFunc(kube.Nodes.Items, guestOf(holders[0])):
	case !kube.Nodes.Collected:
		return needKind(kube, snapshot.KindNode, kube.Nodes)
	case len(disk.attachedTo()) > 0:
		disk.Stale = holders
		d.add(diskFinding(s, disk, holders), disk)
	default:
		d.Risks = append(d.Risks, Risk{
			Cluster: kube.Name,
			Objects: []string{disk.Volume.String(), "VM " + holders[0].Name},
			Summary: fmt.Sprintf("Powered-off VM %s has no Node and still lists %s. Destroying the VM would delete that disk, "+
				"and the VM cannot power on once the volume is attached elsewhere.", holders[0].Name, disk.Volume.Disk),
		})
	}
	return nil
}

func guestOf(vm snapshot.VM) func(snapshot.Node) bool {
	return func(node snapshot.Node) bool { return node.RunsOn(vm) }
}

// attachedTo returns the Nodes that report the volume as attached.
func (disk SharedDisk) attachedTo() []snapshot.Node {
	return disk.Kube.Nodes.Where(func(node snapshot.Node) bool { return slices.Contains(node.Disks, disk.Volume.Disk) })
}

// staleAmong trusts Kubernetes about where the volume belongs, and failing that the power states.
func (disk SharedDisk) staleAmong(holders []snapshot.VM) []snapshot.VM {
	attached := disk.attachedTo()
	for _, rightful := range []func(snapshot.VM) bool{
		func(vm snapshot.VM) bool { return slices.ContainsFunc(attached, guestOf(vm)) },
		func(vm snapshot.VM) bool { return !vm.PoweredOff },
	} {
		if stale := slices.DeleteFunc(slices.Clone(holders), rightful); len(stale) > 0 && len(stale) < len(holders) {
			return stale
		}
	}
	return nil
}

func diskFinding(s *snapshot.Snapshot, disk SharedDisk, holders []snapshot.VM) Finding {
	finding := Finding{Verdict: Found, Cluster: disk.Kube.Name, Summary: diskCause, Objects: []string{disk.Volume.String()}}
	for _, vm := range holders {
		state := "is running"
		if vm.PoweredOff {
			state = "is powered off"
		}
		if disk.Kube.Nodes.Collected && !slices.ContainsFunc(disk.Kube.Nodes.Items, guestOf(vm)) {
			state += ", has no Node,"
		}
		finding.Objects = append(finding.Objects, "VM "+vm.Name)
		finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("VM %s %s and lists %s", vm.Name, state, disk.Volume.Disk)})
	}
	for _, node := range disk.attachedTo() {
		finding.quote(node, "reports %s as attached", disk.Volume.Disk)
	}
	for _, vm := range disk.Stale {
		if task, ok := lastPowerOn(s, vm); ok && task.Error != "" {
			finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("powering on %s failed: %s", vm.Name, task.Error)})
		}
	}
	finding.quoteLast(disk.Kube.Logs[snapshot.KubeManager].Containing("No VM found"))
	return finding
}

func lastPowerOn(s *snapshot.Snapshot, vm snapshot.VM) (snapshot.Task, bool) {
	for _, task := range slices.Backward(s.VCenter.Tasks.Items) {
		if task.Entity == vm.Name && strings.Contains(strings.ToLower(task.Operation), "poweron") {
			return task, true
		}
	}
	return snapshot.Task{}, false
}

func suspectFromDetachErrors(s *snapshot.Snapshot, d *Diagnosis[SharedDisk], kube *snapshot.Kube, gaps []Gap) {
	finding := Finding{Verdict: Suspected, Cluster: kube.Name, Missing: gaps,
		Summary: "The controller manager cannot find a node's VM, so it cannot detach that node's volumes. The VM may still list their disks."}
	finding.quoteLast(recent(kube.Logs[snapshot.KubeManager].Containing("No VM found"), s.Now, retryWindow))
	if len(finding.Quotes) > 0 {
		d.add(finding)
	}
}
