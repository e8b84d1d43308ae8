package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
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
	machines, operators := machinesByVM(m), DeploymentsOf(m, snapshot.VMOperator)
	workloads, attachments := indexKubes(s.Workloads), attachmentsByNode(s.Workloads)
	images, denials := indexImages(m), groupBy(m.Logs[snapshot.VMOperator].Containing(imageDenial), deniedImage)
	var clusters, tooEarly []string
	var exposed []exposedVM
	for _, vm := range m.VirtualMachines.Items {
		machine := machines[vm.Key()]
		cluster := cmp.Or(machine.ClusterKey(), vm.ClusterKey())
		clusters = append(clusters, cluster)
		if vm.Deleting() || vm.Image == "" || images[imageName{"", vm.Image}] || images[imageName{vm.Namespace, vm.Image}] {
			continue
		}
		workload := workloads.named(cluster)
		blocked := blockage(s.Now, vm, machine, attachments[nodeKey{cluster, vm.Name}])
		imageGaps := needImages(m, vm)
		missing = append(missing, imageGaps...)
		if len(blocked.Machines)+len(blocked.Attachments) > 0 {
			finding := imageFinding(s, cluster, blocked, imageGaps, denials[vm.Image])
			finding.Repairable = append([]string{ImageName(vm.Image)}, operators...)
			d.add(finding, blocked)
		} else if len(imageGaps) == 0 {
			if later := blockage(s.Now.Add(detachLimit), vm, machine, attachments[nodeKey{cluster, vm.Name}]); len(later.Machines)+len(later.Attachments) > 0 {
				tooEarly = append(tooEarly, cluster)
			}
			exposed = append(exposed, exposedVM{exposure{cluster, vm.Image}, vm.String()})
			missing = append(missing, needKind(m, snapshot.KindMachine, m.Machines)...)
			if cluster != "" {
				missing = append(missing, needKind(workload, snapshot.KindVolumeAttachment, workload.VolumeAttachments)...)
			}
		}
	}
	d.Risks = slices.DeleteFunc(imageRisks(exposed), func(risk Risk) bool {
		_, struck := d.positions[risk.Cluster]
		return struck
	})
	d.settle(missing, "No VirtualMachine has both a missing image and a volume that cannot move."+checked(clusters))
	d.tooEarly(s, tooEarly, "A VirtualMachine's image is missing and its volumes are due to move, but not for long enough to judge.", detachLimit)
	return d.finished()
}

// ImageName names an image, as a finding does.
func ImageName(name string) string { return "image " + name }

// imageName has no namespace if the image is cluster-scoped.
type imageName struct{ namespace, name string }

func indexImages(m *snapshot.Kube) map[imageName]bool {
	names := map[imageName]bool{}
	for _, image := range slices.Concat(m.Images.Items, m.ClusterImages.Items) {
		names[imageName{image.Namespace, image.Name}] = true
		names[imageName{image.Namespace, image.DisplayName}] = true
	}
	return names
}

var missingImage = regexp.MustCompile(`([\w.+-]+)[\\"]* not found`)

func deniedImage(line snapshot.Line) string {
	if match := missingImage.FindStringSubmatch(line.Text); match != nil {
		return match[1]
	}
	return ""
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

func blockage(now time.Time, vm snapshot.VirtualMachine, machine snapshot.Machine, attachments []snapshot.VolumeAttachment) BlockedVM {
	blocked := BlockedVM{VM: vm}
	// The webhook looks the image up only if a claim remains, so the last one can always leave.
	detachDenied := vm.Claims >= 2 && !pastTheWebhook(attachments)
	if since := machine.AwaitsDetachSince; detachDenied && !since.IsZero() && now.Sub(since) >= detachLimit {
		blocked.Machines = []snapshot.Machine{machine}
	}
	blocked.Attachments = snapshot.List[snapshot.VolumeAttachment]{Items: attachments}.Where(func(a snapshot.VolumeAttachment) bool {
		return a.Error != "" && (detachDenied || !a.Deleting()) &&
			now.Sub(latest(a.Created, a.Deleted)) >= attachmentLimit
	})
	return blocked
}

// pastTheWebhook reports that a node's detaches fail further on: the driver has changed the VM and waits for its
// status, or vSphere refuses. None of them shows a denial.
func pastTheWebhook(attachments []snapshot.VolumeAttachment) bool {
	fails := func(texts ...string) bool {
		return slices.ContainsFunc(attachments, func(a snapshot.VolumeAttachment) bool {
			return a.Deleting() && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(a.Error, text) })
		})
	}
	return fails("Watch on virtualmachine", "Invalid configuration for device", "part of a snapshot") && !fails(imageDenial)
}

func imageFinding(s *snapshot.Snapshot, cluster string, blocked BlockedVM, imageGaps []Gap, denials []snapshot.Line) Finding {
	vm := blocked.VM
	finding := Finding{Verdict: Found, Cluster: cluster, Objects: []string{vm.String()}, FixFlags: "--rename-from ITEM"}
	finding.FixNote = "ITEM is the library item's present name. If the item was deleted, use --import-from with a copy of the image instead."
	finding.Summary = fmt.Sprintf("Image %s is gone from the content library, and a node still runs on it. "+
		"vm-operator's webhook looks the image up whenever that VM's volumes change, so it denies the change and the volumes cannot move.", vm.Image)
	if len(imageGaps) > 0 {
		finding.Verdict, finding.Missing = Suspected, imageGaps
		finding.Summary = fmt.Sprintf("A node's volumes cannot move, as happens when its image is gone. Check that %s exists.", vm.Image)
	} else if condition, ok := vm.Because("VirtualMachineImageNotFound"); ok {
		finding.quote(vm.Meta, "%s", condition.Message)
	} else {
		finding.quote(vm.Meta, "uses image %s, which does not exist", vm.Image)
	}
	for _, machine := range blocked.Machines {
		finding.Objects = append(finding.Objects, machine.String())
		finding.quote(machine.Meta, "has waited %s for its volumes to detach", span(s.Now.Sub(machine.AwaitsDetachSince)))
	}
	for _, attachment := range blocked.Attachments {
		finding.Objects = append(finding.Objects, attachment.String())
	}
	if len(blocked.Attachments) > 0 {
		finding.quote(blocked.Attachments[0].Meta, "%s", blocked.Attachments[0].Error)
	}
	finding.quoteLast(denials)
	return finding
}

type exposure struct{ cluster, image string }

type exposedVM struct {
	exposure
	object string
}

func imageRisks(vms []exposedVM) []Risk {
	var risks []Risk
	positions := map[exposure]int{}
	for _, vm := range vms {
		if _, known := positions[vm.exposure]; !known {
			positions[vm.exposure] = len(risks)
			risks = append(risks, Risk{Cluster: vm.cluster, Summary: fmt.Sprintf(
				"Image %s is missing. A vm-operator that checks it will refuse to attach a volume to its VMs, "+
					"or to detach one of several, so the next rollout may stall.", vm.image)})
		}
		risk := &risks[positions[vm.exposure]]
		risk.Objects = append(risk.Objects, vm.object)
	}
	return risks
}

// suspectFromDenials reads the webhook's refusal where a workload cluster repeats it.
func suspectFromDenials(s *snapshot.Snapshot, d *Diagnosis[BlockedVM], missing []Gap) {
	for _, workload := range s.Workloads {
		finding := Finding{Verdict: Suspected, Cluster: workload.Name, Missing: missing,
			Summary: "vm-operator's webhook denies volume changes because it cannot find a VM's image. The volumes cannot move until the image is back."}
		for _, attachment := range workload.VolumeAttachments.Items {
			if strings.Contains(attachment.Error, imageDenial) {
				finding.Objects = append(finding.Objects, attachment.String())
				finding.quote(attachment.Meta, "%s", attachment.Error)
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
