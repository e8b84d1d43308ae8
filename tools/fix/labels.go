package fix

import (
	"errors"
	"slices"
	"strconv"
	"strings"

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
	plan := newPlan(c.Finding)
	remove := action.Edit{Object: action.Of(owner.Meta)}
	verify := action.AwaitPools{Namespace: owner.Namespace, Cluster: owner.Name}
	for _, target := range c.Targets {
		pool := target.Pool
		dropped := slices.DeleteFunc(slices.Clone(pool.Labels), func(label snapshot.Label) bool { return label.Key == options.KeepLabel })
		if len(dropped) == len(pool.Labels) {
			plan.warn("Pool %s has no label %s, and will go on rolling. Run this fix again for it.", pool.Name, options.KeepLabel)
			continue
		}
		keepLabel(&remove, owner, pool, options.KeepLabel)
		verify.Pools = append(verify.Pools, loss(pool, dropped))
		plan.warn("The nodes of pool %s are replaced once more, and lose %s.", pool.Name, strings.Join(keys(dropped), ", "))
		plan.warnOfSelectors(s.Workload(c.Cluster), keys(dropped))
	}
	if len(verify.Pools) == 0 {
		pool := c.Targets[0].Pool
		return nil, badChoice("with --keep-label, choose the label that pool %s keeps: one of %s", pool.Name, strings.Join(keys(pool.Labels), ", "))
	}
	plan.warn(noOtherCluster)
	plan.add(action.Backup{Object: remove.Object, Path: nodePools()}, "Back up %s", owner)
	plan.add(action.DropLabels{Edit: remove}, "Remove every label but %s from the rolling pools", options.KeepLabel)
	plan.add(verify, "Wait until the last rollout has finished")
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

func nodePools() action.Path { return action.Path{"spec", "topology", "nodePools"} }

func keepLabel(edit *action.Edit, owner snapshot.TanzuCluster, pool snapshot.Pool, key string) {
	index := strconv.Itoa(slices.IndexFunc(owner.Pools, func(p snapshot.Pool) bool { return p.Name == pool.Name }))
	all := map[string]string{}
	for _, label := range pool.Labels {
		all[label.Key] = label.Value
	}
	edit.If = append(edit.If, action.Field{Path: append(nodePools(), index, "name"), Value: pool.Name})
	edit.Changes = append(edit.Changes, action.Change{Path: append(nodePools(), index, "labels"), From: all, To: map[string]string{key: all[key]}})
}

func loss(pool snapshot.Pool, dropped []snapshot.Label) action.PoolLoss {
	result := action.PoolLoss{Name: pool.Name}
	for _, label := range dropped {
		result.Dropped = append(result.Dropped, label.String())
	}
	return result
}
