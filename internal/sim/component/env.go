package component

import (
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	"github.com/google/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// Surroundings are what all components of a world share.
type Surroundings struct {
	Flavour    fixtures.Flavour
	Engine     *engine.Engine
	Management *Cluster
	Workloads  []*Cluster
	Logs       *Logs
	// Link returns a client's own way to vCenter.
	Link func(client string) (vsphere.Endpoint, error)
}

// Env is one life of a component. The embedded Process is its clock and random source.
type Env struct {
	*engine.Process
	// Client reaches the cluster that the component runs in.
	Client  *kube.Client
	Cluster *Cluster
	Log     logr.Logger
	Flavour fixtures.Flavour
	// Tag names the running release. Release is the same for a built-in one, and else the one that it starts from.
	Tag, Release string

	component Component
	pod       string
	world     *Surroundings
	// reconcilers are by controller name.
	reconcilers map[string][]*reconcile.Reconciler
}

// Start runs a release of the component in a cluster, as the given pod.
func (s *Surroundings) Start(c Component, in *Cluster, tag, pod string) (*Env, error) {
	name := c.Name
	if len(s.Workloads) > 1 && in != s.Management {
		name += " of " + in.Name()
	}
	e := &Env{Process: s.Engine.Start(name), Cluster: in, Tag: tag, Flavour: s.Flavour, component: c, pod: pod, world: s}
	e.Release, _ = c.Resolve(tag)
	e.reconcilers = map[string][]*reconcile.Reconciler{}
	e.relist()
	e.Client = e.ClientFor(in)
	e.Log = e.ContainerLog(c.Containers[0])
	if err := c.Start(e); err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

// Before reports whether the running release is older than another of the component's releases.
func (e *Env) Before(release string) bool {
	if !slices.Contains(e.component.Releases, release) {
		panic(e.component.Name + " has no release " + release)
	}
	return slices.Index(e.component.Releases, e.Release) < slices.Index(e.component.Releases, release)
}

// Pod names the pod that the component runs in. It is empty for a static one.
func (e *Env) Pod() string { return e.pod }

// Management returns the management cluster or Supervisor.
func (e *Env) Management() *Cluster { return e.world.Management }

// Workloads returns the workload clusters. Their API servers run for the whole life of the world.
func (e *Env) Workloads() []*Cluster { return e.world.Workloads }

// Workload returns the workload cluster of a Cluster object, or nil if the world has none for it.
func (e *Env) Workload(key client.ObjectKey) *Cluster {
	for _, cluster := range e.world.Workloads {
		if cluster.Key == key {
			return cluster
		}
	}
	return nil
}

// Connect returns a connection over that link, which logs in when it is first used and ends with the process.
func (e *Env) Connect() (*vsphere.Connection, error) {
	endpoint, err := e.VCenter()
	if err != nil {
		return nil, err
	}
	connection := vsphere.NewConnection(endpoint)
	e.OnStop(connection.Close)
	return connection, nil
}

// ServeWebhook answers the API server's calls to path while the process lives. The handler runs outside the
// scheduler: it may log and use APIReader, and nothing else of the Env.
func (e *Env) ServeWebhook(path string, handler http.Handler) {
	e.OnStop(e.Cluster.Mirror.Plane().Routes.Handle(path, handler))
}

// APIReader reads from the API server itself, and is safe for concurrent use.
func (e *Env) APIReader() client.Reader { return e.Cluster.Mirror.Plane().Client }

// GenerateName is the API server's generateName, drawn from the seed.
func (e *Env) GenerateName(prefix string) string {
	const alphabet, suffixLength, maxLength = "bcdfghjklmnpqrstvwxz2456789", 5, 63
	name := []byte(prefix[:min(len(prefix), maxLength-suffixLength)])
	for range suffixLength {
		name = append(name, alphabet[e.Rand().IntN(len(alphabet))])
	}
	return string(name)
}

// StableUUID stands in for an identifier that upstream takes from a UID or draws at random. The same parts give
// the same one.
func StableUUID(parts ...string) string {
	id := uuid.Nil
	for _, part := range parts {
		id = uuid.NewSHA1(id, []byte(part))
	}
	return id.String()
}
