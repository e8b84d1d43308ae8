package guest

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/engine"
	"github.com/vrepro/vrepro/sim/internal/component"
	"github.com/vrepro/vrepro/sim/internal/kubernetes/kubelet"
	"github.com/vrepro/vrepro/sim/internal/site"
	"github.com/vrepro/vrepro/sim/internal/vcenter"
)

const (
	addressAfter = 20 * time.Second
	bootedAfter  = 60 * time.Second
)

// State is what the guests keep across a fork.
type State struct {
	byUUID    map[string]system
	addresses int
}

type system struct {
	address   string
	boots     int
	poweredOn time.Time
	// firstBoot does not change once it is set.
	firstBoot
}

// Guests runs the operating system of every VM.
type Guests struct {
	site       *site.Site
	staticPods func(*component.Cluster) []corev1.Pod
	queue      *engine.Queue
	state      State
	kubelets   map[string]*component.Env
}

// Start resumes the guests from a state. staticPods gives the pods of a cluster's control plane nodes.
func Start(s *site.Site, state State, staticPods func(*component.Cluster) []corev1.Pod) (*Guests, error) {
	g := &Guests{site: s, staticPods: staticPods, state: state.clone(), kubelets: map[string]*component.Env{}}
	process := s.Engine.Start("guest")
	g.queue = process.NewQueue("boot", reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
		wait, err := g.sync(request.Name)
		return reconcile.Result{RequeueAfter: wait}, err
	}), engine.QueueOptions{})
	// Running nodes get their kubelets at once, so that no step sees them without a heartbeat.
	for _, vm := range s.VCenter.VMs() {
		if _, err := g.sync(vm.UUID); err != nil {
			return nil, err
		}
		g.Changed(vm.UUID)
	}
	return g, nil
}

func (s State) clone() State {
	copied := State{byUUID: map[string]system{}, addresses: s.addresses}
	maps.Copy(copied.byUUID, s.byUUID)
	return copied
}

// State returns what a fork resumes from.
func (g *Guests) State() State { return g.state.clone() }

// Changed tells a guest that its VM has changed.
func (g *Guests) Changed(uuid string) {
	g.queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: uuid}})
}

// Files returns the files that cloud-init and its commands wrote on a VM. They must not be changed.
func (g *Guests) Files(uuid string) map[string]string { return g.state.byUUID[uuid].files }

// sync moves a guest as far as the time allows, and returns how long until it can go further.
func (g *Guests) sync(uuid string) (time.Duration, error) {
	vm, exists := g.site.VCenter.VM(uuid)
	guest := g.state.byUUID[uuid]
	if running := g.kubelets[uuid]; running != nil && (!vm.PoweredOn || vm.Boots != guest.boots) {
		running.Stop()
		delete(g.kubelets, uuid)
	}
	if !exists {
		delete(g.state.byUUID, uuid)
	}
	if !vm.PoweredOn {
		return 0, nil
	}
	defer func() { g.state.byUUID[uuid] = guest }()
	if static, _, _ := strings.Cut(vm.GuestInfo[component.AddressKey], "/"); guest.address == "" && static != "" {
		guest.address = static
	}
	if guest.address == "" {
		g.state.addresses++
		guest.address = fmt.Sprintf("127.10.%d.%d", g.state.addresses/250%250, 1+g.state.addresses%250)
	}
	if vm.Boots != guest.boots || guest.poweredOn.IsZero() {
		guest.boots, guest.poweredOn = vm.Boots, g.site.Engine.Now()
	}
	uptime := g.site.Engine.Now().Sub(guest.poweredOn)
	if uptime < addressAfter {
		return addressAfter - uptime, nil
	}
	if vm.Address == "" {
		if err := g.site.VCenter.SetGuestAddress(uuid, guest.address); err != nil {
			return 0, err
		}
	}
	if uptime < bootedAfter {
		return bootedAfter - uptime, nil
	}
	if guest.files == nil {
		// Data that is not base64 is as good as none.
		userData, _ := base64.StdEncoding.DecodeString(vm.GuestInfo[component.UserDataKey])
		guest.firstBoot = runCloudInit(userData)
	}
	return 0, g.startKubelet(vm, guest)
}

func (g *Guests) startKubelet(vm vcenter.VM, guest system) (err error) {
	if guest.node == nil || g.kubelets[vm.UUID] != nil {
		return nil
	}
	i := slices.IndexFunc(g.site.Workloads, func(c *component.Cluster) bool { return c.Address == guest.node.clusterAddress })
	if i < 0 {
		return nil
	}
	cluster := g.site.Workloads[i]
	config := kubelet.Config{NodeName: vm.Name, Address: guest.address, SystemUUID: vm.UUID, Labels: guest.node.labels, Taints: guest.node.taints}
	config.Version, _ = fixtures.ImageVersion(vm.GuestInfo[component.ImageKey])
	if !guest.node.externalCloud {
		config.ProviderID = "vsphere://" + vm.UUID
	}
	if guest.node.controlPlane {
		config.StaticPods = g.staticPods(cluster)
	}
	program := kubelet.Component(config)
	g.kubelets[vm.UUID], err = g.site.Start(program, cluster, program.DefaultRelease(), vm.Name)
	return err
}
