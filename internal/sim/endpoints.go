package sim

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

// entrance is the outsiders' way to a workload cluster's API server, which fails when the cluster's endpoint does.
type entrance struct {
	*loopback.Relay
	// err is set if the relay could not listen.
	err error
}

// relayTo returns a plane's relay, which outlasts its worlds so that a lab's kubeconfig does.
func (p *Pool) relayTo(plane *controlplane.Plane) (*loopback.Relay, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.relays[plane] == nil {
		relay, err := loopback.NewRelay()
		if err != nil {
			return nil, err
		}
		p.relays[plane] = relay
	}
	return p.relays[plane], nil
}

// outage is the endpoint's, but for a cluster that does not exist: nobody would take its kubeconfig along.
func (w *World) outage(cluster *component.Cluster) error {
	if cluster.Endpoint.Outage() == nil || kube.Find[clusterv1.Cluster](w.bed.Management.Client(), cluster.Key.Namespace, cluster.Key.Name) == nil {
		return nil
	}
	return cluster.Endpoint.Outage()
}

func (w *World) openEntrance(p *Pool, cluster *component.Cluster) error {
	server, err := url.Parse(cluster.Mirror.Plane().Config.Host)
	if err != nil {
		return err
	}
	e := &entrance{}
	if e.Relay, err = p.relayTo(cluster.Mirror.Plane()); err != nil {
		return err
	}
	w.entrances[cluster] = e
	follow := func() {
		w.problemsAt = 0
		outage := w.outage(cluster)
		if expired, ok := errors.AsType[component.ExpiredError](outage); ok {
			e.err = e.Expire(func() time.Time { return expired.Shown(w.bed.Offset()) })
		} else if outage != nil {
			e.Refuse()
		} else {
			e.err = e.Forward(server.Host)
		}
	}
	cluster.Endpoint.Observe(follow)
	w.bed.Management.Mirror.Observe(func(change kube.Change) {
		if _, ok := change.Latest().Object.(*clusterv1.Cluster); ok && (change.Old == nil || change.New == nil) {
			follow()
		}
	})
	follow()
	return e.err
}

func (w *World) outsidersConfig(cluster *component.Cluster) (*rest.Config, error) {
	config := cluster.Mirror.Config()
	if e := w.entrances[cluster]; e != nil {
		if e.err != nil {
			return nil, fmt.Errorf("opening the endpoint of %s: %w", cluster.Name(), e.err)
		}
		config.Host = "https://" + e.Address
	}
	return config, nil
}
