package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// staleVMsNote is on a PersistentVolume while the fix is unfinished. It names the VMs to power on, which nothing
// else ties to the incident once they have lost the disk.
const staleVMsNote = "vrepro.io/shutdown-node-detach-vms"

func planReleaseDisk(s *snapshot.Snapshot, options Options) (*Plan, error) {
	unfinished := unfinishedDisks(s)
	c, err := choose(diagnose.ShutdownNodeDetach(s), options.Cluster, unfinished...)
	if err != nil {
		return nil, err
	}
	disks := withUnfinished(c, unfinished)
	cluster := action.On(s, disks[0].Kube)
	plan := newPlan(c.Cluster)
	var vms []snapshot.VM
	var cleanUp action.Sequence
	for _, disk := range disks {
		if err := plan.addRelease(cluster, disk); err != nil {
			return nil, err
		}
		for _, vm := range disk.Stale {
			if !slices.ContainsFunc(vms, func(other snapshot.VM) bool { return other.ID == vm.ID }) {
				vms = append(vms, vm)
			}
		}
		cleanUp = append(cleanUp, action.Edit{Target: cluster, Object: action.Of(disk.Volume.Meta), Note: &action.Note{Key: staleVMsNote}, Tidies: true})
	}
	verify := action.AwaitNodes{Target: cluster}
	for _, vm := range vms {
		verify.VMs = append(verify.VMs, action.OfVM(vm))
		if vm.PoweredOff {
			plan.warn("VM %s will be powered on. Do not destroy it while it lists a volume's disk: that would delete the disk.", vm.Name)
			plan.add(action.PowerOn{VM: action.OfVM(vm)}, "Power on VM %s", vm.Name)
		}
	}
	plan.warn(noOtherCluster)
	plan.addAll(append(action.Sequence{verify}, cleanUp...), "Wait until the Node is back and Ready, then remove this fix's annotation")
	return plan, nil
}

func (p *Plan) addRelease(cluster action.Target, disk diagnose.SharedDisk) error {
	if len(disk.Stale) == 0 {
		return fmt.Errorf("several VMs list %s, and neither the Nodes nor the power states tell which should keep it", disk.Volume.Disk)
	}
	var names []string
	for _, vm := range disk.Stale {
		names = append(names, vm.Name)
	}
	if note := strings.Join(names, ","); disk.Volume.Annotations[staleVMsNote] != note {
		p.add(action.Edit{Target: cluster, Object: action.Of(disk.Volume.Meta), Note: &action.Note{Key: staleVMsNote, Value: note}},
			"Note on %s that this fix has begun", disk.Volume)
	}
	for _, vm := range disk.Stale {
		i := slices.IndexFunc(vm.Disks, func(d snapshot.Disk) bool { return d.Path == disk.Volume.Disk })
		if i < 0 {
			continue
		}
		if !vm.PoweredOff {
			return fmt.Errorf("VM %s is running and may be using %s: power it off first", vm.Name, disk.Volume.Disk)
		}
		p.add(action.RemoveDisk{VM: action.OfVM(vm), Device: vm.Disks[i].Device, Path: disk.Volume.Disk}, "Remove %s from VM %s, and keep the file", disk.Volume.Disk, vm.Name)
	}
	return nil
}

func unfinishedDisks(s *snapshot.Snapshot) []diagnose.Case[diagnose.SharedDisk] {
	var cases []diagnose.Case[diagnose.SharedDisk]
	for _, kube := range s.Kubes() {
		c := diagnose.Case[diagnose.SharedDisk]{Finding: diagnose.Finding{Cluster: kube.Name}}
		for _, volume := range kube.PersistentVolumes.Where(func(v snapshot.PersistentVolume) bool { return v.Annotated(staleVMsNote) }) {
			names := strings.Split(volume.Annotations[staleVMsNote], ",")
			named := s.VCenter.VMs.Where(func(vm snapshot.VM) bool { return slices.Contains(names, vm.Name) })
			// Names need not be unique in a vCenter, and a namesake must not be powered on.
			if len(named) == len(names) {
				c.Targets = append(c.Targets, diagnose.SharedDisk{Kube: kube, Volume: volume, Stale: named})
			}
		}
		if len(c.Targets) > 0 {
			cases = append(cases, c)
		}
	}
	return cases
}

// withUnfinished adds the volumes that an interrupted run has released to those that it has not.
func withUnfinished(c diagnose.Case[diagnose.SharedDisk], unfinished []diagnose.Case[diagnose.SharedDisk]) []diagnose.SharedDisk {
	disks := slices.Clone(c.Targets)
	for _, earlier := range unfinished {
		for _, disk := range earlier.Targets {
			known := slices.ContainsFunc(disks, func(d diagnose.SharedDisk) bool { return d.Volume.Ref == disk.Volume.Ref })
			if earlier.Cluster == c.Cluster && !known {
				disks = append(disks, disk)
			}
		}
	}
	return disks
}
