package component

import (
	"maps"
	"net/url"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// ControllerNames lists the controllers that this life of the component has, in order.
func (e *Env) ControllerNames() []string { return slices.Sorted(maps.Keys(e.reconcilers)) }

// ControllerNames lists the controllers of all the component's releases, in order. It needs no world: it starts each
// release with no server behind it, and runs no step.
func (c Component) ControllerNames(flavour fixtures.Flavour, inWorkload bool) (names []string, err error) {
	mirror, err := kube.Detached(fixtures.NewScheme())
	if err != nil {
		return nil, err
	}
	in := &Cluster{Mirror: mirror, Heartbeats: NewHeartbeats()}
	s := &Surroundings{
		Flavour: flavour, Engine: engine.New(engine.Options{}), Logs: NewLogs(nil), Management: in,
		Link: func(string) (vsphere.Endpoint, error) { return vsphere.Endpoint{URL: &url.URL{}}, nil },
	}
	defer s.Engine.Close()
	if inWorkload {
		in = &Cluster{Key: client.ObjectKey{Name: WorkloadName}, Mirror: mirror, Heartbeats: NewHeartbeats()}
		s.Workloads = []*Cluster{in}
	}
	for _, release := range c.Releases {
		env, err := s.Start(c, in, release, "")
		if err != nil {
			return nil, err
		}
		names = append(names, env.ControllerNames()...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
