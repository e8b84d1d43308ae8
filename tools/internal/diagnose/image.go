package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// detachLimit is above the 6 minutes after which Kubernetes forces a detach.
	detachLimit = 10 * time.Minute
	// attachmentLimit is above the 4 minutes for which the guest CSI driver retries one request.
	attachmentLimit = 5 * time.Minute

	imageDenial = "error validating image hardware version for PVC"
)

// BlockedVM is a VM whose image is missing and whose volumes cannot move.
type BlockedVM struct {
	VM snapshot.VirtualMachine
	// Machines holds the VM's Machine, if that is waiting for the detach.
	Machines    []snapshot.Machine
	Attachments []snapshot.VolumeAttachment
}

// ImageDeletion looks for volumes that cannot move because their VM's image is gone.
func ImageDeletion(s *snapshot.Snapshot) Diagnosis[BlockedVM] {
	var d Diagnosis[BlockedVM]
	m := &s.Management
	missing := slices.Concat(needKind(m, snapshot.KindVirtualMachine, m.VirtualMachines), needKind(m, snapshot.KindImage, m.Images))
	if !m.VirtualMachines.Collected {
		suspectFromDenials(s, &d, missing)
	}
	machines := machinesByVM(m)
	var clusters []string
	for _, vm := range m.VirtualMachines.Items {
		machine := machines[vm.Key()]
		cluster := cmp.Or(machine.ClusterKey(), vm.ClusterKey())
		clusters = append(clusters, cluster)
		if vm.Deleting() || vm.Image == "" || HasImage(m, vm.Namespace, vm.Image) {
			continue
		}
		workload := s.Workload(cluster)
		blocked := blockage(s.Now, vm, machine, workload)
		imageGaps := needImages(m, vm)
		missing = append(missing, imageGaps...)
		if len(blocked.Machines)+len(blocked.Attachments) > 0 {
			d.add(imageFinding(s, cluster, blocked, imageGaps), blocked)
		} else if len(imageGaps) == 0 {
			d.Risks = addImageRisk(d.Risks, cluster, vm)
			missing = append(missing, needKind(m, snapshot.KindMachine, m.Machines)...)
			if cluster != "" {
				missing = append(missing, needKind(workload, snapshot.KindVolumeAttachment, workload.VolumeAttachments)...)
			}
		}
	}
	d.Risks = slices.DeleteFunc(d.Risks, func(risk Risk) bool {
		return slices.ContainsFunc(d.Cases, func(c Case[BlockedVM]) bool { return c.Cluster == risk.Cluster })
	})
	d.settle(missing, "No VirtualMachine has both a missing image and a volume that cannot move."+checked(clusters))
	return d
}

// HasImage reports whether a VM in the namespace can resolve the image's name.
func HasImage(m *snapshot.Kube, namespace, name string) bool {
	serves := func(image snapshot.Image) bool { return image.Serves(namespace, name) }
	return slices.ContainsFunc(m.Images.Items, serves) || slices.ContainsFunc(m.ClusterImages.Items, serves)
}

// needImages returns what it would take to be sure that the VM's image is absent.
func needImages(m *snapshot.Kube, vm snapshot.VirtualMachine) []Gap {
	if _, reported := vm.Because("VirtualMachineImageNotFound"); reported {
		return nil
	}
	missing := needKind(m, snapshot.KindImage, m.Images)
	if vm.Version != "v1alpha1" {
		missing = append(missing, needKind(m, snapshot.KindClusterImage, m.ClusterImages)...)
	}
	return missing
}

// machinesByVM knows both namings: CAPV has named VMs after the VSphereMachine and after the Machine.
func machinesByVM(m *snapshot.Kube) map[string]snapshot.Machine {
	machines := map[string]snapshot.Machine{}
	for _, machine := range m.Machines.Items {
		machines[machine.Namespace+"/"+machine.Infrastructure] = machine
		machines[machine.Key()] = machine
	}
	return machines
}

func blockage(now time.Time, vm snapshot.VirtualMachine, machine snapshot.Machine, workload *snapshot.Kube) BlockedVM {
	blocked := BlockedVM{VM: vm}
	// The webhook looks the image up only if a claim remains, so the last one can always leave.
	detachDenied := vm.Claims >= 2
	if since := machine.AwaitsDetachSince; detachDenied && !since.IsZero() && now.Sub(since) >= detachLimit {
		blocked.Machines = []snapshot.Machine{machine}
	}
	blocked.Attachments = workload.VolumeAttachments.Where(func(a snapshot.VolumeAttachment) bool {
		return a.Node == vm.Name && a.Error != "" && (detachDenied || !a.Deleting()) &&
			now.Sub(latest(a.Created, a.Deleted)) >= attachmentLimit
	})
	return blocked
}

func imageFinding(s *snapshot.Snapshot, cluster string, blocked BlockedVM, imageGaps []Gap) Finding {
	vm := blocked.VM
	finding := Finding{Verdict: Found, Cluster: cluster, Objects: []string{vm.String()}, FixFlags: "--rename-from ITEM"}
	finding.Summary = fmt.Sprintf("Image %s is gone from the content library, and a node still runs on it. "+
		"vm-operator's webhook looks the image up whenever that VM's volumes change, so it denies the change and the volumes cannot move.", vm.Image)
	if len(imageGaps) > 0 {
		finding.Verdict, finding.Missing = Suspected, imageGaps
		finding.Summary = fmt.Sprintf("A node's volumes cannot move, as happens when its image is gone. Check that %s exists.", vm.Image)
	} else if condition, ok := vm.Because("VirtualMachineImageNotFound"); ok {
		finding.quote(vm, "%s", condition.Message)
	} else {
		finding.quote(vm, "uses image %s, which does not exist", vm.Image)
	}
	for _, machine := range blocked.Machines {
		finding.Objects = append(finding.Objects, machine.String())
		finding.quote(machine, "has waited %s for its volumes to detach", span(s.Now.Sub(machine.AwaitsDetachSince)))
	}
	for _, attachment := range blocked.Attachments {
		finding.Objects = append(finding.Objects, attachment.String())
	}
	if len(blocked.Attachments) > 0 {
		finding.quote(blocked.Attachments[0], "%s", blocked.Attachments[0].Error)
	}
	finding.quoteLast(s.Management.Logs[snapshot.VMOperator].Containing(imageDenial, vm.Image))
	return finding
}

func addImageRisk(risks []Risk, cluster string, vm snapshot.VirtualMachine) []Risk {
	summary := fmt.Sprintf("Image %s is missing. A vm-operator that checks it will refuse to attach a volume to its VMs, "+
		"or to detach one of several, so the next rollout may stall.", vm.Image)
	i := slices.IndexFunc(risks, func(risk Risk) bool { return risk.Cluster == cluster && risk.Summary == summary })
	if i < 0 {
		return append(risks, Risk{Cluster: cluster, Summary: summary, Objects: []string{vm.String()}})
	}
	risks[i].Objects = append(risks[i].Objects, vm.String())
	return risks
}

// suspectFromDenials reads the webhook's refusal where a workload cluster repeats it.
func suspectFromDenials(s *snapshot.Snapshot, d *Diagnosis[BlockedVM], missing []Gap) {
	for _, workload := range s.Workloads {
		finding := Finding{Verdict: Suspected, Cluster: workload.Name, Missing: missing,
			Summary: "vm-operator's webhook denies volume changes because it cannot find a VM's image."}
		for _, attachment := range workload.VolumeAttachments.Items {
			if strings.Contains(attachment.Error, imageDenial) {
				finding.Objects = append(finding.Objects, attachment.String())
				finding.quote(attachment, "%s", attachment.Error)
			}
		}
		finding.quoteLast(recent(workload.Logs[snapshot.CSI].Containing(imageDenial), s.Now, retryWindow))
		if len(finding.Quotes) > 0 {
			d.add(finding)
		}
	}
}

// recent keeps the lines from within the window, and those that have no time.
func recent(lines []snapshot.Line, now time.Time, window time.Duration) []snapshot.Line {
	return slices.DeleteFunc(lines, func(line snapshot.Line) bool { return !line.At.IsZero() && now.Sub(line.At) > window })
}
