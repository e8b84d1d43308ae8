package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/controlplane/hostcluster"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// Backend is an existing cluster that serves as the management cluster. Its pool has one world open at a time, which
// is paced by the wall clock. docs/backends.md says what the cluster needs and what is done to it.
type Backend struct {
	// Kubeconfig is the path of a file whose current context is an administrator's.
	Kubeconfig string
	// WebhookAddress is where its API server finds this machine: an IP address to listen on, or a name that leads
	// to this machine's loopback. The default is 127.0.0.1.
	WebhookAddress string
	// Flags select it in the command that replays a run.
	Flags []string
	// Release, if set, is called when the pool is done with the cluster.
	Release func() error
}

// ErrBackendRefused is returned for a cluster that must not be a Backend, such as one that is not marked as disposable.
var ErrBackendRefused = hostcluster.ErrRefused

// WhyNotHosted says why a program cannot take over in a world on a Backend. It is empty if the program runs only in
// workload clusters, which are the pool's own.
func WhyNotHosted(program Real, flavour fixtures.Flavour) string {
	if program.In == Workload || !(Real{Component: program.Component, In: Management}).RunsIn(flavour) {
		return ""
	}
	return "a real " + program.Component + " would run in the host cluster, where it could not follow the clock: " +
		"each jump has to be written into the cluster's etcd"
}

// Backend returns the cluster that the pool's worlds are hosted on, or nil.
func (p *Pool) Backend() *Backend { return p.host }

func (p *Pool) attach(ctx context.Context, open func(context.Context) (Backend, error)) error {
	host, err := open(ctx)
	if err != nil {
		return err
	}
	p.host = &host
	if p.hosted, err = testbed.AttachManagementPlane(ctx, host.Kubeconfig, host.WebhookAddress); err != nil {
		return err
	}
	p.management = append(p.management, p.hosted)
	return p.adopt(p.hosted)
}

var errHostInUse = errors.New("the host cluster has one world at a time, and the last is still open or has broken down")

// newHostedWorld builds the healthy start anew, and goes on from the objects that this leaves on the cluster.
func (p *Pool) newHostedWorld(ctx context.Context, shape fixtures.World, seed uint64) (*World, error) {
	if !p.opening.TryLock() {
		return nil, errHostInUse
	}
	defer p.opening.Unlock()
	if shape.Flavour == fixtures.Plain {
		return nil, errors.New("a plain world has no management cluster to host")
	}
	var namespaces []string
	for _, c := range hostedComponents(shape.Flavour) {
		namespaces = append(namespaces, c.Namespace)
	}
	for _, cluster := range shape.Clusters {
		namespaces = append(namespaces, cluster.Namespace)
	}
	if err := p.hosted.Host.CheckNamespaces(ctx, slices.DeleteFunc(namespaces, controlplane.IsSystemNamespace)); err != nil {
		return nil, err
	}
	state, err := p.buildHealthyStart(ctx, shape, seed)
	if err != nil {
		return nil, err
	}
	w, err := p.open(ctx, shape, seed, *state)
	if err == nil {
		w.reals.FollowWallClock()
	}
	return w, err
}

// hostedComponents leaves out Kubernetes' own, which the cluster has.
func hostedComponents(flavour fixtures.Flavour) []component.Component {
	return slices.DeleteFunc(fakes.Management(flavour), func(c component.Component) bool { return c.Static })
}
