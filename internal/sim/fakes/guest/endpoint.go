package guest

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// CertificateLifetime is kubeadm's default.
const CertificateLifetime = 365 * 24 * time.Hour

// serve works out whether a cluster's endpoint answers.
func (g *Guests) serve(cluster *component.Cluster) {
	// A plain world's control plane nodes stand for nodes like any other.
	if g.bed.Flavour == fixtures.Plain {
		return
	}
	now := g.bed.Engine.Now()
	cluster.Endpoint.Expiries = map[string]time.Time{}
	// An API server needs the etcd member on its own node. The endpoint moves to whichever is the last to work.
	var lastExpiry time.Time
	for _, guest := range g.state.ByUUID {
		if guest.Node == nil || !guest.Node.ControlPlane || guest.Node.ClusterAddress != cluster.Address {
			continue
		}
		cluster.Endpoint.Expiries[guest.Hostname] = guest.CertificatesExpire
		if cluster.Etcd.Runs(guest.Hostname) && guest.Balanced && guest.CertificatesExpire.After(lastExpiry) {
			lastExpiry = guest.CertificatesExpire
		}
	}
	switch {
	case lastExpiry.IsZero():
		address := &net.TCPAddr{IP: net.ParseIP(cluster.Address), Port: 6443}
		cluster.SetOutage(&net.OpError{Op: "dial", Net: "tcp", Addr: address, Err: os.NewSyscallError("connect", syscall.EHOSTUNREACH)}, now)
	case now.After(lastExpiry):
		cluster.SetOutage(component.ExpiredError{NotAfter: lastExpiry, Now: g.bed.Engine.Now}, now)
	case !cluster.Etcd.HasQuorum():
		cluster.SetOutage(context.DeadlineExceeded, now)
	default:
		cluster.SetOutage(nil, now)
		g.expiries.AddAfter(reconcile.Request{NamespacedName: cluster.Key}, lastExpiry.Sub(now)+time.Second)
		for _, uuid := range slices.Sorted(maps.Keys(g.state.ByUUID)) {
			if isCutOff(g.state.ByUUID[uuid].joinErr) {
				g.Changed(uuid)
			}
		}
	}
}

// expire looks again at the endpoint of the cluster whose certificates were due.
func (g *Guests) expire(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
	for _, cluster := range g.bed.Workloads {
		if cluster.Key == request.NamespacedName {
			g.serve(cluster)
		}
	}
	return reconcile.Result{}, nil
}

// AgeCertificates leaves only so much of the certificates that a cluster's nodes get from now until the next fork.
func (g *Guests) AgeCertificates(cluster *component.Cluster, left time.Duration) {
	g.lifetimes[cluster] = left
}

func (g *Guests) issueCertificates(guest *system, lifetime time.Duration) {
	guest.CertificatesExpire = g.bed.Engine.Now().Add(lifetime).Truncate(time.Second)
}

// RenewCertificates gives a control plane node new ones, which its static pods then use.
func (g *Guests) RenewCertificates(vm inventory.VM) error {
	guest := g.state.ByUUID[vm.UUID]
	switch {
	case !vm.PoweredOn || guest.Stage < bootedAfter:
		return fmt.Errorf("%s has not booted", vm.Name)
	case guest.Node == nil || !guest.Node.ControlPlane:
		return fmt.Errorf("%s is not a control plane node", vm.Name)
	}
	g.issueCertificates(&guest, CertificateLifetime)
	g.state.ByUUID[vm.UUID] = guest
	g.Changed(vm.UUID)
	return nil
}
