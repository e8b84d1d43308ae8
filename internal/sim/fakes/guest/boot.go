package guest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/kubernetes/tokens"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const (
	addressAfter = 20 * time.Second
	bootedAfter  = 60 * time.Second
	// kubeadm asks etcd, and a new cluster's endpoint, again for this long before it gives up.
	etcdPatience, endpointPatience = 2 * time.Minute, 4 * time.Minute
	kubeadmRetry                   = 15 * time.Second
)

// system is one VM's disk and memory.
type system struct {
	Hostname              string
	FirstAddress, Address string
	// HasNetwork says that a network plugin has written its configuration.
	HasNetwork bool
	// Balanced says that the cluster's endpoint can lead to this control plane node.
	Balanced           bool
	CertificatesExpire time.Time
	// firstBoot is replaced whole, never changed, because forks share its files.
	firstBoot
	session
}

// session is what a guest loses when it stops.
type session struct {
	Boots     int
	PoweredOn time.Time
	// faults are positions in State.faults.
	faults []int
	// Stage is how much of the boot is done.
	Stage time.Duration
	// JoinDeadline is set while kubeadm waits.
	JoinDeadline time.Time
	// PodsStarted stays true when the kubelet stops, because its containers run on.
	PodsStarted bool
}

// powerOn begins a boot.
func (g *Guests) powerOn(vm inventory.VM, guest *system) {
	given := readMetadata(vm)
	guest.Hostname = cmp.Or(guest.Hostname, given.Hostname, vm.Name)
	guest.session = session{Boots: vm.Boots, PoweredOn: g.bed.Engine.Now(), faults: g.state.faults.draw(vm.Name)}
	if i := g.state.faults.last(guest, NewAddress); i >= 0 {
		g.state.faults.strike(guest, NewAddress)
		g.lease(guest, g.state.faults[i].Address)
	} else if guest.Address == "" {
		g.lease(guest, given.staticAddress())
	}
}

// lease gives the guest the address, or the next from DHCP if that is empty.
func (g *Guests) lease(guest *system, address string) {
	if address == "" {
		g.state.Addresses++
		address = fmt.Sprintf("127.10.%d.%d", g.state.Addresses/250%250, 1+g.state.Addresses%250)
	}
	guest.Address, guest.FirstAddress = address, cmp.Or(guest.FirstAddress, address)
}

// progress advances the boot's stage, and returns how long until the next.
func (g *Guests) progress(guest *system) time.Duration {
	uptime := g.bed.Engine.Now().Sub(guest.PoweredOn)
	if i := g.state.faults.last(guest, SlowBoot); i >= 0 {
		uptime -= g.state.faults[i].Delay
	}
	for _, stage := range []time.Duration{addressAfter, bootedAfter} {
		if guest.Stage < stage && uptime < stage {
			g.state.faults.strike(guest, SlowBoot)
			return stage - uptime
		}
		guest.Stage = max(guest.Stage, stage)
	}
	return 0
}

// cutOffError is a join's failure to reach the API server, or to trust it.
type cutOffError struct{ cause error }

func (e cutOffError) Error() string {
	return "error execution phase preflight: couldn't validate the identity of the API Server: " + e.cause.Error()
}

func isCutOff(err error) bool { return errors.As(err, new(cutOffError)) }

var errNoEndpoint = errors.New("[api-check] The API server is not healthy after 4m0s\n" +
	"error execution phase wait-control-plane: could not initialize a Kubernetes cluster")

// bootstrap runs cloud-init if that is due, and returns how long until it should be tried again.
func (g *Guests) bootstrap(vm inventory.VM, guest *system) time.Duration {
	if guest.Files != nil && (g.state.faults.has(guest, NoJoin) || !isCutOff(guest.joinErr)) {
		if guest.Node != nil && guest.Node.ControlPlane && !guest.Balanced {
			g.balance(guest, guest.Node.KubeVIP, files{})
		}
		return 0
	}
	boot := runCloudInit(guestInfo(vm, component.UserDataKey), func(node *nodeConfig, logs files) error { return g.join(guest, node, logs) })
	if now := g.bed.Engine.Now(); boot.joinErr != nil && !isCutOff(boot.joinErr) {
		if guest.JoinDeadline.IsZero() {
			guest.JoinDeadline = now.Add(etcdPatience)
			if errors.Is(boot.joinErr, errNoEndpoint) {
				guest.JoinDeadline = now.Add(endpointPatience)
			}
		}
		if now.Before(guest.JoinDeadline) {
			return kubeadmRetry
		}
	}
	guest.firstBoot, guest.JoinDeadline = boot, time.Time{}
	return 0
}

// join is the phases of kubeadm that need the network: discovery, the wait for the first API server, and etcd.
func (g *Guests) join(guest *system, node *nodeConfig, logs files) error {
	cluster := g.clusterOf(node)
	switch {
	case g.state.faults.strike(guest, NoJoin):
		return cutOffError{fmt.Errorf("dial tcp %s:6443: i/o timeout", node.ClusterAddress)}
	case cluster != nil && !node.First && cluster.Endpoint.Outage() != nil:
		return cutOffError{cluster.Endpoint.Outage()}
	case cluster != nil && node.Token != "" && tokens.Find(cluster.Client(), node.Token, g.bed.Engine.Now()) == nil:
		return cutOffError{fmt.Errorf("could not find a JWS signature in the cluster-info ConfigMap for token ID %q", tokens.ID(node.Token))}
	case cluster == nil || !node.ControlPlane:
		return nil
	}
	g.balance(guest, node.KubeVIP, logs)
	if node.First {
		if !guest.Balanced {
			return errNoEndpoint
		}
		cluster.Etcd.Reset()
	}
	if err := cluster.Etcd.Add(guest.Hostname, guest.Address); err != nil {
		return fmt.Errorf("error execution phase check-etcd: %w", err)
	}
	g.issueCertificates(guest, cmp.Or(g.lifetimes[cluster], CertificateLifetime))
	return nil
}

// RerunCloudInit runs a guest's bootstrap data again.
func (g *Guests) RerunCloudInit(vm inventory.VM) error {
	guest := g.state.ByUUID[vm.UUID]
	switch {
	case !vm.PoweredOn || guest.Stage < bootedAfter:
		return fmt.Errorf("%s has not booted", vm.Name)
	case guest.Node != nil:
		return fmt.Errorf("%s has already joined its cluster", vm.Name)
	}
	guest.firstBoot = firstBoot{}
	g.state.ByUUID[vm.UUID] = guest
	g.Changed(vm.UUID)
	return nil
}
