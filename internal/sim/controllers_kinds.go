package sim

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kubebuilder"
)

// installCRDs gives a cluster those of the controller's definitions that it lacks.
func (w *World) installCRDs(ctx context.Context, c Controller, cluster *component.Cluster) error {
	for _, path := range c.CRDPaths {
		files := envtest.CRDInstallOptions{Paths: []string{path}, ErrorIfPathMissing: true}
		if err := envtest.ReadCRDFiles(&files); err != nil {
			return fmt.Errorf("reading CRDPaths: %w", err)
		}
		if len(files.CRDs) == 0 {
			return fmt.Errorf("%s has no CustomResourceDefinition; kubebuilder writes them to config/crd/bases", path)
		}
		for _, crd := range files.CRDs {
			plane := cluster.Mirror.Plane()
			if plane.IsInstalledCRD(crd.Name) {
				continue
			}
			if err := plane.AddCRD(ctx, crd); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("installing %s: %w", crd.Name, err)
			}
			w.ownKinds = append(w.ownKinds, crd.Spec.Names.Kind)
		}
	}
	return nil
}

// OwnKinds lists the kinds that the controllers' definitions have added.
func (w *World) OwnKinds() []string { return slices.Clone(w.ownKinds) }

// TypedClient is Client for the types in the controllers' schemes too.
func (w *World) TypedClient(cluster string) (client.Client, error) {
	var schemes []*runtime.Scheme
	for _, c := range w.controllers {
		if c.Scheme != nil {
			schemes = append(schemes, c.Scheme)
		}
	}
	c, err := w.Client(cluster)
	if err != nil || len(schemes) == 0 {
		return c, err
	}
	return kubebuilder.WithSchemes(c, schemes...), nil
}
