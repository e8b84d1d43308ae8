package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const diskCause = "A volume moved to another node while the VM that it left still lists its disk. " +
	"That VM's Node was deleted when it shut down, so the detach never reached vCenter, and the VM cannot power on while another holds the disk's lock."

const lostVM = "The controller manager cannot find a node's VM, so it cannot detach that node's volumes. The VM may still list their disks."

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
		missing = []Gap{{What: "a workload cluster's persistentvolumes"}}
	}
	holders, powerOns := holdersByDisk(s.VCenter.VMs.Items), lastPowerOns(s.VCenter.Tasks.Items)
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
		index := indexDisks(kube, powerOns)
		for _, volume := range volumes {
			missing = append(missing, index.judge(&d, SharedDisk{Kube: kube, Volume: volume}, holders[volume.Disk])...)
		}
	}
	d.settle(missing, "No in-tree vSphere volume is listed by a VM that it has left."+checked(clusters))
	return d.finished()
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

// diskIndex is what one cluster knows about its disks.
type diskIndex struct {
	// attached holds, by disk, the Nodes that report it as attached.
	attached map[string][]snapshot.Node
	// guests holds the Nodes' names and provider IDs, in lower case.
	guests       map[string]bool
	powerOns     map[string]snapshot.Task
	detachErrors []snapshot.Line
}

func indexDisks(kube *snapshot.Kube, powerOns map[string]snapshot.Task) diskIndex {
	index := diskIndex{attached: map[string][]snapshot.Node{}, guests: map[string]bool{}, powerOns: powerOns}
	index.detachErrors = kube.Logs[snapshot.KubeManager].Containing("No VM found")
	for _, node := range kube.Nodes.Items {
		index.guests[strings.ToLower(node.Name)], index.guests[strings.ToLower(node.ProviderID)] = true, true
		for _, disk := range node.Disks {
			index.attached[disk] = append(index.attached[disk], node)
		}
	}
	return index
}

func (index diskIndex) hasNode(vm snapshot.VM) bool {
	return index.guests[strings.ToLower(vm.Name)] || index.guests["vsphere://"+strings.ToLower(vm.UUID)]
}

// judge returns what it lacked to rule the disk out.
func (index diskIndex) judge(d *Diagnosis[SharedDisk], disk SharedDisk, holders []snapshot.VM) []Gap {
	kube, attached := disk.Kube, index.attached[disk.Volume.Disk]
	switch {
	case len(holders) >= 2:
		disk.Stale = staleAmong(holders, attached)
		d.add(index.finding(disk, holders), disk)
	case len(holders) == 0 || !holders[0].PoweredOff || index.hasNode(holders[0]):
	case !kube.Nodes.Collected:
		return needKind(kube, snapshot.KindNode, kube.Nodes)
	case len(attached) > 0:
		disk.Stale = holders
		d.add(index.finding(disk, holders), disk)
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

// staleAmong trusts Kubernetes about where the volume belongs, and failing that the power states.
func staleAmong(holders []snapshot.VM, attached []snapshot.Node) []snapshot.VM {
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

func (index diskIndex) finding(disk SharedDisk, holders []snapshot.VM) Finding {
	finding := Finding{Verdict: Found, Cluster: disk.Kube.Name, Summary: diskCause, Objects: []string{disk.Volume.String()}}
	for _, vm := range holders {
		state := "is running"
		if vm.PoweredOff {
			state = "is powered off"
		}
		if disk.Kube.Nodes.Collected && !index.hasNode(vm) {
			state += ", has no Node,"
		}
		finding.Objects = append(finding.Objects, "VM "+vm.Name)
		finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("VM %s %s and lists %s", vm.Name, state, disk.Volume.Disk)})
	}
	for _, node := range index.attached[disk.Volume.Disk] {
		finding.quote(node.Meta, "reports %s as attached", disk.Volume.Disk)
	}
	for _, vm := range disk.Stale {
		if task := index.powerOns[vm.Name]; task.Error != "" {
			finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("powering on %s failed: %s", vm.Name, task.Error)})
		}
	}
	finding.quoteLast(index.detachErrors)
	return finding
}

func lastPowerOns(tasks []snapshot.Task) map[string]snapshot.Task {
	byVM := map[string]snapshot.Task{}
	for _, task := range tasks {
		if strings.Contains(strings.ToLower(task.Operation), "poweron") {
			byVM[task.Entity] = task
		}
	}
	return byVM
}

func suspectFromDetachErrors(s *snapshot.Snapshot, d *Diagnosis[SharedDisk], kube *snapshot.Kube, gaps []Gap) {
	finding := Finding{Verdict: Suspected, Cluster: kube.Name, Missing: gaps, Summary: lostVM}
	finding.quoteLast(recent(kube.Logs[snapshot.KubeManager].Containing("No VM found"), s.Now, retryWindow))
	if len(finding.Quotes) > 0 {
		d.add(finding)
	}
}
