package fix

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func planKeepLabel(s *snapshot.Snapshot, options Options) (*Plan, error) {
	c, err := choose(diagnose.LabelReorder(s), options.Cluster)
	if err != nil {
		return nil, err
	}
	owner := c.Targets[0].Owner
	if owner.Name == "" {
		return nil, errors.New("the TanzuKubernetesCluster, which holds the labels, was not collected")
	}
	plan := newPlan(c.Cluster)
	// Each entry is a pool with the labels that it loses.
	var losses []snapshot.Pool
	for _, target := range c.Targets {
		pool := target.Pool
		dropped := slices.DeleteFunc(slices.Clone(pool.Labels), func(label snapshot.Label) bool { return label.Key == options.KeepLabel })
		if len(dropped) == len(pool.Labels) {
			plan.warn("Pool %s has no label %s, and will go on rolling. Run this fix again for it.", pool.Name, options.KeepLabel)
			continue
		}
		losses = append(losses, snapshot.Pool{Name: pool.Name, Labels: dropped})
		plan.warn("The nodes of pool %s are replaced once more, and lose %s.", pool.Name, strings.Join(keys(dropped), ", "))
		plan.warnOfSelectors(s.Workload(c.Cluster), keys(dropped))
	}
	if len(losses) == 0 {
		pool := c.Targets[0].Pool
		return nil, fmt.Errorf("choose the label that pool %s keeps: one of %s, not %q", pool.Name, strings.Join(keys(pool.Labels), ", "), options.KeepLabel)
	}
	plan.add(action.Backup{Object: owner.Ref}, "Back up %s", owner)
	plan.add(removeLabels(owner, losses), "Remove every label but %s from the rolling pools", options.KeepLabel)
	plan.add(action.Verify{
		Kinds:     []snapshot.Kind{snapshot.KindMachineDeployment, snapshot.KindMachineSet, snapshot.KindMachine, snapshot.KindConfigTemplate},
		Namespace: owner.Namespace,
		Timeout:   3 * time.Hour,
		Pending:   func(m *snapshot.Kube) string { return stillLabelled(m, c.Cluster, losses) },
	}, "Wait until the last rollout has finished")
	return plan, nil
}

func keys(labels []snapshot.Label) []string {
	var result []string
	for _, label := range labels {
		result = append(result, label.Key)
	}
	return result
}

func (p *Plan) warnOfSelectors(w *snapshot.Kube, dropped []string) {
	if !w.Deployments.Collected || !w.StatefulSets.Collected || !w.DaemonSets.Collected {
		p.warn("The cluster's workloads were not all collected. Check that none selects nodes by %s.", strings.Join(dropped, ", "))
	}
	for _, workload := range slices.Concat(w.Deployments.Items, w.StatefulSets.Items, w.DaemonSets.Items) {
		for _, key := range workload.NodeLabels {
			if slices.Contains(dropped, key) {
				p.warn("%s selects nodes by %s. Change it first, or its pods may find no node.", workload, key)
			}
		}
	}
}

func removeLabels(owner snapshot.TanzuCluster, losses []snapshot.Pool) action.Remove {
	remove := action.Remove{Object: owner.Ref}
	for _, loss := range losses {
		index := slices.IndexFunc(owner.Pools, func(pool snapshot.Pool) bool { return pool.Name == loss.Name })
		within := func(path ...string) []string {
			return append([]string{"spec", "topology", "nodePools", strconv.Itoa(index)}, path...)
		}
		remove.If = append(remove.If, action.Field{Path: within("name"), Value: loss.Name})
		for _, label := range loss.Labels {
			remove.Paths = append(remove.Paths, within("labels", label.Key))
		}
	}
	return remove
}

func stillLabelled(m *snapshot.Kube, cluster string, losses []snapshot.Pool) string {
	for _, loss := range losses {
		deployment, ok := m.MachineDeployments.Find(func(d snapshot.MachineGroup) bool { return d.ClusterKey() == cluster && d.Pool() == loss.Name })
		if !ok {
			return "pool " + loss.Name + " has no MachineDeployment"
		}
		template, ok := m.ConfigTemplates.Get(deployment.Namespace, deployment.ConfigTemplate)
		if !ok || slices.ContainsFunc(loss.Labels, func(label snapshot.Label) bool { return slices.Contains(template.NodeLabels, label.String()) }) {
			return deployment.String() + " has no template without the removed labels"
		}
		if pending := rollingOut(m, deployment); pending != "" {
			return pending
		}
	}
	return ""
}
