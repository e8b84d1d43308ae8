package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// Invariant is a guarantee that is checked whenever a world is idle.
type Invariant string

// The invariants.
const (
	// NoLostDisk holds while every PersistentVolume that is not being released has its disk file.
	NoLostDisk Invariant = "no-lost-disk"
	// NoSharedDisk holds while no disk is in the configuration of two VMs.
	NoSharedDisk Invariant = "no-shared-disk"
	// NoOrphanVM holds while every VM of a managed world has its VSphereVM or VirtualMachine.
	NoOrphanVM Invariant = "no-orphan-vm"
	// Quorum holds while most members of each managed cluster's etcd are reachable.
	Quorum Invariant = "quorum"
	// BoundedSessions holds while vCenter has few sessions.
	BoundedSessions Invariant = "bounded-sessions"
	// MaxSurge holds while no controller has raised a MachineDeployment's MachineSets above its replicas and maxSurge.
	MaxSurge Invariant = "max-surge"
)

// sessionBound is on top of one for each workload cluster, whose CSI driver logs in as it starts.
const sessionBound = 40

// Invariants lists them all.
func Invariants() []Invariant {
	return []Invariant{NoLostDisk, NoSharedDisk, NoOrphanVM, Quorum, BoundedSessions, MaxSurge}
}

// Violation is the first breach of an invariant.
type Violation struct {
	Invariant Invariant `json:"invariant"`
	At        time.Time `json:"at"`
	Detail    string    `json:"detail"`
	// Lasting says that the invariant is still broken.
	Lasting bool `json:"lasting"`
}

type invariants struct {
	violations []Violation
	checkedAt  int
	// stale says that something has changed which the timeline does not show.
	stale bool
}

// Violations lists the invariants that have been broken since the world was handed out.
func (w *World) Violations() []Violation { return slices.Clone(w.invariants.violations) }

func (w *World) checkInvariants() {
	if w.invariants.checkedAt == len(w.timeline.events) && !w.invariants.stale {
		return
	}
	recent := w.timeline.events[min(w.invariants.checkedAt, len(w.timeline.events)):]
	w.invariants.checkedAt, w.invariants.stale = len(w.timeline.events), false
	vms := w.bed.VCenter.VMs()
	breaches := map[Invariant]string{
		NoLostDisk: w.lostDisk(), NoSharedDisk: sharedDisk(vms), NoOrphanVM: w.orphanVM(vms), Quorum: w.lostQuorum(),
		MaxSurge: w.exceededSurge(recent),
	}
	if sessions := w.bed.VCenter.Sessions(); sessions > sessionBound+len(w.bed.Workloads) {
		breaches[BoundedSessions] = fmt.Sprintf("vCenter has %d sessions", sessions)
	}
	for _, invariant := range Invariants() {
		detail := breaches[invariant]
		if i := slices.IndexFunc(w.invariants.violations, func(v Violation) bool { return v.Invariant == invariant }); i >= 0 {
			w.invariants.violations[i].Lasting = detail != ""
		} else if detail != "" {
			w.invariants.violations = append(w.invariants.violations, Violation{Invariant: invariant, At: w.Now(), Detail: detail, Lasting: true})
		}
	}
}

func (w *World) orphanVM(vms []VM) string {
	if w.shape.Flavour == fixtures.Plain {
		return ""
	}
	// A VM that has been renamed is still found by its UUID.
	owned, c := map[string]bool{}, w.bed.Management.Client()
	for _, owner := range kube.List[capv.VSphereVM](c) {
		owned[owner.Name], owned[owner.Spec.BiosUUID] = true, true
	}
	for _, owner := range kube.List[vmop.VirtualMachine](c) {
		owned[owner.Name], owned[owner.Status.BiosUUID] = true, true
	}
	for _, vm := range vms {
		if !vm.Template && !owned[vm.Name] && !owned[vm.UUID] {
			return "no object owns the VM " + vm.Name
		}
	}
	return ""
}

func (w *World) lostQuorum() string {
	for _, cluster := range w.bed.Workloads {
		object := kube.Find[clusterv1.Cluster](w.bed.Management.Client(), cluster.Key.Namespace, cluster.Key.Name)
		if object == nil || object.DeletionTimestamp != nil {
			continue
		}
		if members := len(cluster.Etcd.Members()); members > 0 && !cluster.Etcd.HasQuorum() {
			return fmt.Sprintf("%d of the %d etcd members of %s are reachable", cluster.Etcd.Reachable(), members, cluster.Name())
		}
	}
	return ""
}

func (w *World) lostDisk() string {
	disks := w.bed.VCenter.Disks()
	for _, disk := range w.bed.VCenter.FirstClassDisks() {
		disks = append(disks, disk.ID)
	}
	for _, cluster := range w.bed.Clusters() {
		for _, volume := range kube.List[corev1.PersistentVolume](cluster.Client()) {
			var disk string
			switch source := volume.Spec.PersistentVolumeSource; {
			case source.VsphereVolume != nil:
				disk = source.VsphereVolume.VolumePath
			case source.CSI == nil || source.CSI.Driver != "csi.vsphere.vmware.com":
			case w.shape.Flavour == fixtures.Supervisor && cluster != w.bed.Management:
				// A guest's volume is a claim in the Supervisor, whose own volume names the disk.
			default:
				disk = source.CSI.VolumeHandle
			}
			if disk != "" && volume.Status.Phase != corev1.VolumeReleased && volume.DeletionTimestamp == nil && !slices.Contains(disks, disk) {
				return fmt.Sprintf("the disk %s of PersistentVolume %s is gone", disk, volume.Name)
			}
		}
	}
	return ""
}

func sharedDisk(vms []VM) string {
	listedBy := map[string]string{}
	for _, vm := range vms {
		for _, disk := range vm.Disks {
			if other, ok := listedBy[disk]; ok {
				return fmt.Sprintf("%s and %s both list %s", other, vm.Name, disk)
			}
			listedBy[disk] = vm.Name
		}
	}
	return ""
}
