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
	// Stale are the listings that should not be there. It is empty if the evidence does not tell which those are.
	Stale []Listing
}

// VMName names a VM, as a finding does.
func VMName(name string) string { return "VM " + name }

// ShutdownNodeDetach looks for an in-tree vSphere volume that was never detached from a node that shut down.
func ShutdownNodeDetach(s *snapshot.Snapshot) Diagnosis[SharedDisk] {
	var d Diagnosis[SharedDisk]
	var missing []Gap
	var clusters []string
	if len(s.Workloads) == 0 && (s.Management.Name == "" || len(s.Management.Clusters.Items) > 0) {
		missing = []Gap{{What: "a workload cluster's persistentvolumes"}}
	}
	inventory, powerOns := NewInventory(s.VCenter.VMs.Items), lastPowerOns(s.VCenter.Tasks.Items)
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
		index := diskIndex{Disks: inventory.Of(kube), kube: kube, powerOns: powerOns, lockedOut: map[*snapshot.VM]bool{}}
		index.detachErrors = kube.Logs[snapshot.KubeManager].Containing("No VM found")
		var unmoved []snapshot.PersistentVolume
		for _, volume := range volumes {
			if !index.addIfMoved(&d, volume) {
				unmoved = append(unmoved, volume)
			}
		}
		for _, volume := range unmoved {
			for _, holder := range index.Listings(volume) {
				missing = append(missing, index.judgeUnmoved(&d, volume, holder)...)
			}
		}
	}
	d.settle(missing, "No in-tree vSphere volume is listed by a VM that it has left."+checked(clusters))
	return d.finished()
}

// diskIndex is what one cluster knows about its disks.
type diskIndex struct {
	Disks
	kube *snapshot.Kube
	// lockedOut holds the VMs that list a volume which has moved on.
	lockedOut    map[*snapshot.VM]bool
	powerOns     map[string]snapshot.Task
	detachErrors []snapshot.Line
}

func (index diskIndex) addIfMoved(d *Diagnosis[SharedDisk], volume snapshot.PersistentVolume) bool {
	holders := index.Listings(volume)
	disk := SharedDisk{Kube: index.kube, Volume: volume}
	sharing := slices.DeleteFunc(slices.Clone(holders), func(l Listing) bool { return !slices.ContainsFunc(holders, l.mayShare) })
	switch {
	case len(sharing) > 0:
		holders, disk.Stale = sharing, staleAmong(sharing)
	case len(holders) == 1 && holders[0].VM.PoweredOff && holders[0].weight() == 0 && index.kube.Nodes.Collected && index.Reported(volume):
		disk.Stale = holders
	default:
		return false
	}
	for _, stale := range disk.Stale {
		index.lockedOut[stale.VM] = true
	}
	d.add(index.finding(disk, holders), disk)
	return true
}

// judgeUnmoved looks at a listing that no other VM shares. It returns what it lacked to rule that out.
func (index diskIndex) judgeUnmoved(d *Diagnosis[SharedDisk], volume snapshot.PersistentVolume, holder Listing) []Gap {
	kube, vm := index.kube, holder.VM
	risk := Risk{Cluster: kube.Name, Objects: []string{volume.String(), VMName(vm.Name)}}
	switch {
	case !kube.Nodes.Collected && vm.PoweredOff:
		return needKind(kube, snapshot.KindNode, kube.Nodes)
	case !kube.Nodes.Collected, holder.Attached:
	case index.lockedOut[vm]:
		// Once it runs again, the VM would lock this disk too against the node that needs it next.
		disk := SharedDisk{Kube: kube, Volume: volume, Stale: []Listing{holder}}
		d.add(index.finding(disk, disk.Stale), disk)
	case vm.PoweredOff && holder.Node == "":
		risk.Summary = fmt.Sprintf("Powered-off VM %s has no Node and still lists %s. Destroying the VM would delete that disk, "+
			"and the VM cannot power on once the volume is attached elsewhere.", vm.Name, volume.Disk)
		d.Risks = append(d.Risks, risk)
	case !vm.PoweredOff && !index.Reported(volume):
		risk.Summary = fmt.Sprintf("Running VM %s lists %s, which no Node reports as attached. Unless an attach or a detach is under way, "+
			"no other node can use that volume, and destroying the VM would delete it.", vm.Name, volume.Disk)
		d.Risks = append(d.Risks, risk)
	}
	return nil
}

// staleAmong trusts Kubernetes about where the volume belongs, and failing that the power states.
func staleAmong(holders []Listing) []Listing {
	for _, rightful := range []func(Listing) bool{
		func(l Listing) bool { return l.Attached },
		func(l Listing) bool { return !l.VM.PoweredOff },
	} {
		if stale := slices.DeleteFunc(slices.Clone(holders), rightful); len(stale) > 0 && len(stale) < len(holders) {
			return stale
		}
	}
	return nil
}

func (index diskIndex) finding(disk SharedDisk, holders []Listing) Finding {
	finding := Finding{Verdict: Found, Cluster: disk.Kube.Name, Summary: diskCause, Objects: []string{disk.Volume.String()}}
	for _, holder := range holders {
		state := "is running"
		if holder.VM.PoweredOff {
			state = "is powered off"
		}
		if disk.Kube.Nodes.Collected && holder.Node == "" {
			state += ", has no Node,"
		}
		finding.Objects = append(finding.Objects, VMName(holder.VM.Name))
		finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("VM %s %s and lists %s", holder.VM.Name, state, holder.Disk.Path)})
	}
	for _, node := range index.reporters[disk.Volume.Disk] {
		finding.quote(node.Meta, "reports %s as attached", disk.Volume.Disk)
	}
	for _, stale := range disk.Stale {
		if task := index.powerOns[stale.VM.Name]; task.Error != "" {
			finding.Quotes = append(finding.Quotes, Quote{Source: "vCenter", Text: fmt.Sprintf("powering on %s failed: %s", stale.VM.Name, task.Error)})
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
