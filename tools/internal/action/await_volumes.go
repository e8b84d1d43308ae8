package action

import (
	"context"
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// AwaitImage waits until VMs can resolve an image, and the Machines that lacked it are gone.
type AwaitImage struct {
	Target
	Namespace string `json:"namespace"`
	Image     string `json:"image"`
	// ClusterImages means that the Supervisor serves that kind.
	ClusterImages bool     `json:"clusterImages,omitempty"`
	Machines      []string `json:"machines,omitempty"`
}

func (AwaitImage) limit() time.Duration { return time.Hour }

func (a AwaitImage) kinds() []snapshot.Kind {
	kinds := []snapshot.Kind{snapshot.KindMachine, snapshot.KindImage}
	if a.ClusterImages {
		kinds = append(kinds, snapshot.KindClusterImage)
	}
	return kinds
}

func (a AwaitImage) pending(m *snapshot.Kube) string {
	if !diagnose.HasImage(m, a.Namespace, a.Image) {
		return "image " + a.Image + " has not appeared"
	}
	for _, name := range a.Machines {
		if machine, exists := m.Machines.Get(a.Namespace, name); exists {
			return machine.String() + " is not deleted"
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitImage) Command() string { return a.show(a, a.Namespace) }

// Script implements Action.
func (a AwaitImage) Script() Script {
	kinds := snapshot.KindImage.String()
	if a.ClusterImages {
		kinds += "," + snapshot.KindClusterImage.String()
	}
	probe := script.Join("image_pending", kinds, a.Namespace, a.Image)
	s := Script{Checks: []string{"expect_output 'the image is back' " + probe}, Run: []string{await(a.limit(), probe)}}
	for _, name := range a.Machines {
		s.Run = append(s.Run, await(a.limit(), a.kubectl("get", snapshot.KindMachine.String()+"/"+name, "-n", a.Namespace, "--ignore-not-found", "-o", "name")))
	}
	return s
}

// Apply implements Action.
func (a AwaitImage) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}

// AwaitAttachments waits until the VolumeAttachments no longer fail.
type AwaitAttachments struct {
	Target
	Names []string `json:"names"`
}

// The attacher backs off for up to 5 minutes, after an attempt of up to 8.
func (AwaitAttachments) limit() time.Duration { return 20 * time.Minute }

func (AwaitAttachments) kinds() []snapshot.Kind {
	return []snapshot.Kind{snapshot.KindVolumeAttachment}
}

func (a AwaitAttachments) pending(w *snapshot.Kube) string {
	for _, name := range a.Names {
		if current, _ := w.VolumeAttachments.Get("", name); current.Error != "" {
			return current.String() + " still fails: " + current.Error
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitAttachments) Command() string { return a.show(a, "") }

// Script implements Action.
func (a AwaitAttachments) Script() Script {
	probe := "attachments_pending " + a.kubeconfig() + " " + script.Join(a.Names...)
	return Script{Checks: []string{"expect_output 'none of the VolumeAttachments fails' " + probe}, Run: []string{await(a.limit(), probe)}}
}

// Apply implements Action.
func (a AwaitAttachments) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}

// AwaitNodes waits until each VM has a Ready Node.
type AwaitNodes struct {
	Target
	VMs []VM `json:"vms"`
}

func (AwaitNodes) limit() time.Duration { return 15 * time.Minute }

func (AwaitNodes) kinds() []snapshot.Kind { return []snapshot.Kind{snapshot.KindNode} }

func (a AwaitNodes) pending(w *snapshot.Kube) string {
	for _, vm := range a.VMs {
		if !slices.ContainsFunc(w.Nodes.Items, func(node snapshot.Node) bool { return node.RunsOn(vm.view()) && node.Ready }) {
			return "VM " + vm.Name + " has no Ready Node"
		}
	}
	return ""
}

// Command implements Action.
func (a AwaitNodes) Command() string { return a.show(a, "") }

// Script implements Action.
func (a AwaitNodes) Script() Script {
	var s Script
	for _, vm := range a.VMs {
		s.Run = append(s.Run, await(a.limit(), "node_pending "+a.kubeconfig()+" "+script.Join(vm.Name, vm.UUID)))
	}
	return s
}

// Apply implements Action.
func (a AwaitNodes) Apply(ctx context.Context, env *Env) error {
	return env.awaitView(ctx, a.Target, a)
}
