// Package faketest runs components on real control planes, for their own tests.
package faketest

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/testbed"
	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// The workload cluster's name. Its namespace is not created.
const (
	Namespace   = "tenant"
	ClusterName = "guest"
)

// Planes are shared by the tests of a package, which must not run in parallel.
type Planes struct {
	management, workload *controlplane.Plane
	started              sync.Once
	err                  error
}

// Main is a TestMain that stops the planes, if a test has started them.
func (p *Planes) Main(m *testing.M) {
	m.Run()
	for _, plane := range []*controlplane.Plane{p.management, p.workload} {
		if plane != nil {
			_ = plane.Stop()
		}
	}
}

func (p *Planes) start() error {
	ctx := context.Background()
	programs, err := binaries.Provision(ctx, binaries.Options{Progress: os.Stderr})
	if err != nil {
		return err
	}
	var starts errgroup.Group
	starts.Go(func() (err error) { p.management, err = testbed.StartManagementPlane(ctx, programs); return err })
	starts.Go(func() (err error) { p.workload, err = testbed.StartWorkloadPlane(ctx, programs); return err })
	return starts.Wait()
}

// Harness is an empty testbed whose methods fail the test on an error.
type Harness struct {
	*testbed.Testbed
	// Workload is the one workload cluster.
	Workload *component.Cluster
	// ManagementClient and WorkloadClient are the test's own.
	ManagementClient, WorkloadClient *kube.Client

	t     *testing.T
	calls *[]vcenter.Call
}

// New empties the planes. If the test fails, the end of the components' logs is printed.
func (p *Planes) New(t *testing.T, flavour fixtures.Flavour, contents inventory.Inventory) *Harness {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts an API server")
	}
	if p.started.Do(func() { p.err = p.start() }); p.err != nil {
		t.Fatal(p.err)
	}
	var calls []vcenter.Call
	bed, err := testbed.New(t.Context(), testbed.Options{
		Flavour: flavour, Seed: 1, Management: p.management, State: testbed.State{Inventory: contents},
		Workloads: []testbed.Workload{{Key: client.ObjectKey{Namespace: Namespace, Name: ClusterName}, Plane: p.workload}},
		OnCall:    func(call vcenter.Call) { calls = append(calls, call) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if lines := bed.Logs.Lines(); t.Failed() {
			for _, line := range lines[max(0, len(lines)-30):] {
				t.Log(line.Component, line.Format(0))
			}
		}
		bed.Close()
	})
	// Objects can be changed without CAPV. If a test runs it, its own webhooks replace these.
	allow := admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })
	for _, kind := range component.ValidatedByCAPV() {
		p.management.Routes.Handle(component.CAPVWebhookPath(kind), &admission.Webhook{Handler: allow})
	}
	return &Harness{
		Testbed: bed, Workload: bed.Workloads[0], t: t, calls: &calls,
		ManagementClient: bed.Management.Mirror.Client("test", "test"),
		WorkloadClient:   bed.Workloads[0].Mirror.Client("test", "test"),
	}
}

// Must fails the test if err is not nil.
func (s *Harness) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Start runs a release of the component, with no Deployment.
func (s *Harness) Start(c component.Component, in *component.Cluster, release string) *component.Env {
	s.t.Helper()
	env, err := s.Testbed.Start(c, in, release, "")
	s.Must(err)
	return env
}

// Create creates the objects.
func (s *Harness) Create(c *kube.Client, objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.Must(c.Create(s.t.Context(), object))
	}
}

// Advance runs the world for d, and until it is idle.
func (s *Harness) Advance(d time.Duration) {
	s.t.Helper()
	_, err := s.Run(s.t.Context(), d, nil)
	s.Must(err)
}

// Logged counts the log lines that contain text.
func (s *Harness) Logged(text string) (count int) {
	for _, line := range s.Logs.Lines() {
		if strings.Contains(line.Text, text) {
			count++
		}
	}
	return count
}

// Calls returns the requests that have reached vCenter's links, oldest first.
func (s *Harness) Calls() []vcenter.Call { return *s.calls }
