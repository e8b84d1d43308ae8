package action

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/script"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// DropLabels is an Edit that takes labels from a TanzuKubernetesCluster's pools, and so replaces their nodes.
type DropLabels struct{ Edit }

func (d DropLabels) needs() needs {
	return needs{target: d.Target, helpful: []snapshot.Kind{snapshot.KindPod}, kinds: []snapshot.Kind{
		snapshot.KindTanzuCluster, snapshot.KindCluster, snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindConfigTemplate,
	}}
}

func (d DropLabels) reason(site *snapshot.Snapshot) error {
	if !slices.ContainsFunc(diagnose.LabelReorder(site).Findings(), func(f diagnose.Finding) bool { return f.Cluster == d.Object.ref().Key() }) {
		return fmt.Errorf("the pools of %s no longer keep rolling, so they can keep their labels", d.Object)
	}
	return nil
}

// Apply implements Action.
func (d DropLabels) Apply(ctx context.Context, env *Env) error {
	return env.update(ctx, d.Target, d.Object, func(object *unstructured.Unstructured) error { return d.make(ctx, env, object, d) })
}

// Script implements Action.
func (d DropLabels) Script() Script {
	s := d.Edit.Script()
	s.Guards = []string{"expect_output 'the cluster has stopped rolling' " +
		script.Join("recent_sets", d.Object.Namespace, d.Object.Name, fmt.Sprintf("%.0f", diagnose.ChurnWindow.Seconds()))}
	s.Checks = append(s.Checks, s.Guards...)
	return s
}
