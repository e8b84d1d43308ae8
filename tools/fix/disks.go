package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// staleVMsNote is on a PersistentVolume while the fix is unfinished. It has the UUIDs of the VMs to power on, which
// nothing else ties to the incident once they have lost the disk. Older releases wrote their names.
const staleVMsNote = "vrepro.io/shutdown-node-detach-vms"

func planReleaseDisk(s *snapshot.Snapshot, options Options) (*Plan, error) {
	unfinished := unfinishedDisks(s)
	c, err := choose(diagnose.ShutdownNodeDetach(s), options.Cluster, unfinished...)
	if err != nil {
		return nil, err
	}
	c = withUnfinished(c, unfinished)
	cluster := action.On(s, c.Targets[0].Kube)
	plan := newPlan(c.Finding)
	var vms []*snapshot.VM
	var cleanUp action.Sequence
	for _, disk := range c.Targets {
		if len(disk.Stale) == 0 {
			return nil, fmt.Errorf("several VMs list %s, and neither the Nodes nor the power states tell which should keep it", disk.Volume.Disk)
		}
		var ids []string
		for _, stale := range disk.Stale {
			if ids = append(ids, stale.VM.UUID); !slices.Contains(vms, stale.VM) {
				vms = append(vms, stale.VM)
			}
		}
		object := action.Of(disk.Volume.Meta)
		if note := strings.Join(ids, ","); disk.Volume.Annotations[staleVMsNote] != note {
			plan.add(action.Edit{Target: cluster, Object: object, Note: &action.Note{Key: staleVMsNote, Value: note}}, "Note on %s that this fix has begun", disk.Volume)
		}
		cleanUp = append(cleanUp, action.Edit{Target: cluster, Object: object, Note: &action.Note{Key: staleVMsNote}, Tidies: true})
	}
	verify := action.AwaitNodes{Target: cluster}
	for _, vm := range vms {
		verify.VMs = append(verify.VMs, action.OfVM(*vm))
		plan.addRelease(s, cluster, vm, c.Targets)
	}
	plan.warn(noOtherCluster)
	plan.addAll(append(action.Sequence{verify}, cleanUp...), "Wait until the Node is back and Ready, then remove this fix's annotation")
	return plan, nil
}

// addRelease removes the VM's stale disks, and starts it.
func (p *Plan) addRelease(s *snapshot.Snapshot, cluster action.Target, vm *snapshot.VM, disks []diagnose.SharedDisk) {
	start := action.PowerOn{Cluster: cluster, VM: action.OfVM(*vm)}
	for _, disk := range vm.Disks {
		start.Disks = append(start.Disks, disk.Path)
	}
	var unmoved, moved []action.ListedVolume
	for _, listed := range action.VolumesOn(s, cluster, start.VM) {
		stale := func(l diagnose.Listing) bool { return l.VM == vm && l.Disk == listed.Disk }
		switch {
		case !slices.ContainsFunc(disks, func(d diagnose.SharedDisk) bool { return slices.ContainsFunc(d.Stale, stale) }):
			start.Volumes = append(start.Volumes, listed)
		case listed.Keeper == nil:
			unmoved = append(unmoved, listed)
		default:
			moved = append(moved, listed)
		}
	}
	// A moved volume goes last, because it is the reason for removing the others.
	for _, listed := range slices.Concat(unmoved, moved) {
		p.add(action.RemoveDisk{Cluster: cluster, VM: start.VM, Device: listed.Disk.Device, Path: listed.Disk.Path, Seen: listed},
			"Remove %s from VM %s, and keep the file", listed.Disk.Path, vm.Name)
		start.Disks = slices.DeleteFunc(start.Disks, func(path string) bool { return path == listed.Disk.Path })
	}
	if vm.PoweredOff {
		p.warn("VM %s will be powered on. Do not destroy it while it lists a volume's disk: that would delete the disk.", vm.Name)
		p.add(start, "Power on VM %s", vm.Name)
	}
}

// unfinishedDisks name the VMs to start, and no disk to remove: only a finding does that.
func unfinishedDisks(s *snapshot.Snapshot) []diagnose.Case[diagnose.SharedDisk] {
	var cases []diagnose.Case[diagnose.SharedDisk]
	for _, kube := range s.Kubes() {
		c := diagnose.Case[diagnose.SharedDisk]{Finding: diagnose.Finding{Cluster: kube.Name}}
		for _, volume := range kube.PersistentVolumes.Where(func(v snapshot.PersistentVolume) bool { return v.Annotated(staleVMsNote) }) {
			noted := strings.Split(volume.Annotations[staleVMsNote], ",")
			disk, objects := diagnose.SharedDisk{Kube: kube, Volume: volume}, []string{volume.String()}
			for i, vm := range s.VCenter.VMs.Items {
				if slices.Contains(noted, vm.UUID) || slices.Contains(noted, vm.Name) {
					disk.Stale, objects = append(disk.Stale, diagnose.Listing{VM: &s.VCenter.VMs.Items[i]}), append(objects, diagnose.VMName(vm.Name))
				}
			}
			// A namesake must not be powered on.
			if len(disk.Stale) == len(noted) {
				c.Targets, c.Objects = append(c.Targets, disk), append(c.Objects, objects...)
			}
		}
		if len(c.Targets) > 0 {
			cases = append(cases, c)
		}
	}
	return cases
}

// withUnfinished adds the volumes that an interrupted run has released to those that it has not.
func withUnfinished(c diagnose.Case[diagnose.SharedDisk], unfinished []diagnose.Case[diagnose.SharedDisk]) diagnose.Case[diagnose.SharedDisk] {
	for _, earlier := range unfinished {
		for _, disk := range earlier.Targets {
			known := slices.ContainsFunc(c.Targets, func(d diagnose.SharedDisk) bool { return d.Volume.Ref == disk.Volume.Ref })
			if earlier.Cluster == c.Cluster && !known {
				c.Targets, c.Objects = append(slices.Clip(c.Targets), disk), slices.Concat(c.Objects, earlier.Objects)
			}
		}
	}
	return c
}
