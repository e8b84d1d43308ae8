package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
)

const (
	provisionLimit = 3 * time.Hour
	// settleTime lets the statuses that are written in batches catch up.
	settleTime = time.Minute
)

// provision does what an operator would: install the controllers, create the clusters, and deploy to them.
func (w *World) provision(ctx context.Context) error {
	if err := w.install(ctx); err != nil {
		return err
	}
	if err := w.awaitHealthy(ctx); err != nil {
		return err
	}
	for i, cluster := range w.shape.Clusters {
		if cluster.Absent {
			continue
		}
		if err := w.bed.Workloads[i].Ensure(ctx, blueprint.Workloads(w.shape.Flavour, cluster)...); err != nil {
			return err
		}
	}
	if err := w.awaitHealthy(ctx); err != nil {
		return err
	}
	return w.Advance(ctx, settleTime)
}

// install ends with the clusters' objects just created.
func (w *World) install(ctx context.Context) error {
	for _, program := range w.programs.all {
		if !program.Static {
			deployment := blueprint.Deployment(program.Component, w.programs.releases[program.Name])
			objects := slices.Concat([]client.Object{blueprint.Namespace(program.Namespace)}, w.configuration(program), []client.Object{deployment})
			if err := program.cluster.Ensure(ctx, objects...); err != nil {
				return err
			}
		}
	}
	platform, err := blueprint.Platform(w.shape)
	if err != nil {
		return err
	}
	if err := w.bed.Management.Ensure(ctx, platform...); err != nil {
		return err
	}
	if err := w.Advance(ctx, settleTime); err != nil {
		return err
	}
	for i, cluster := range w.shape.Clusters {
		if err := w.bed.Workloads[i].Ensure(ctx, blueprint.NetworkPlugin(cluster)); err != nil {
			return err
		}
		if cluster.Absent {
			continue
		}
		if left, err := time.ParseDuration(cluster.ControlPlane.CertificatesLeft); err == nil {
			w.guests.AgeCertificates(w.bed.Workloads[i], left)
		}
		objects := blueprint.Cluster(w.shape.Flavour, cluster, w.bed.Workloads[i].Address, w.bed.VCenter.Thumbprint())
		if err := w.bed.Management.Ensure(ctx, objects...); err != nil {
			return err
		}
	}
	return nil
}

// configuration is a program's Secret, if it has one. In the other flavours, no program logs in with one.
func (w *World) configuration(p *program) []client.Object {
	if p.ConfigSecret == "" || w.shape.Flavour != fixtures.TKG {
		return nil
	}
	thumbprint := w.bed.VCenter.Thumbprint()
	if p.cluster == w.bed.Management {
		thumbprint = "" // CAPV takes it from the object that it reconciles.
	}
	return []client.Object{blueprint.Credentials(client.ObjectKey{Namespace: p.Namespace, Name: p.ConfigSecret}, thumbprint)}
}

func (w *World) awaitHealthy(ctx context.Context) error {
	healthy, err := w.AdvanceUntil(ctx, provisionLimit, func() bool { return len(w.Problems()) == 0 })
	if err != nil || healthy {
		return err
	}
	report := w.Problems()
	var lastError string
	for _, line := range w.Logs() {
		if line.Error {
			lastError = "the last error logged, by " + line.Component + ": " + line.Text
		}
	}
	return fmt.Errorf("it is not healthy after %s:\n  %s", provisionLimit, strings.TrimSpace(strings.Join(append(report, lastError), "\n  ")))
}

// Provision creates a cluster that the world's shape declares as absent, together with its workloads. It does not
// wait.
func (w *World) Provision(ctx context.Context, cluster string) error {
	found, err := w.cluster(cluster)
	if err != nil {
		return err
	}
	i := slices.Index(w.bed.Workloads, found)
	if _, missing := w.definition(found); i < 0 || missing == nil {
		return fmt.Errorf("%s exists already", found.Name())
	}
	// A deleted cluster's API server runs on, with all that was in it.
	created := func(e Event) bool { return e.Kind == "Cluster" && e.Name == found.Name() }
	if slices.ContainsFunc(w.timeline.events, created) || !w.shape.Clusters[i].Absent {
		return fmt.Errorf("%s has existed before, and cannot be created again", found.Name())
	}
	flavour, shape := w.shape.Flavour, w.shape.Clusters[i]
	if err := w.bed.Management.Ensure(ctx, blueprint.Cluster(flavour, shape, found.Address, w.bed.VCenter.Thumbprint())...); err != nil {
		return err
	}
	return found.Ensure(ctx, blueprint.Workloads(flavour, shape)...)
}
