package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// excessLimit is how many more rollouts than edits of the TanzuKubernetesCluster count as churn.
	excessLimit = 4
	// ChurnWindow is long because the order flips at random, and hours can pass between two flips.
	ChurnWindow = 4 * time.Hour
	// restartedWindow replaces it when a restarted controller, perhaps a newer one, has kept the labels sorted.
	restartedWindow = time.Hour
	// slowestChurn is the mean time between rollouts above which upgrades of the Supervisor could explain them.
	slowestChurn = 24 * time.Hour
)

// RollingPool is a node pool that its labels keep rolling.
type RollingPool struct {
	// Owner is zero if TanzuKubernetesClusters were not collected.
	Owner snapshot.TanzuCluster
	Pool  snapshot.Pool
}

// LabelReorder looks for a node pool that rolls again and again because its labels change order.
func LabelReorder(s *snapshot.Snapshot) Diagnosis[RollingPool] {
	var d Diagnosis[RollingPool]
	m := &s.Management
	missing := needKind(m, snapshot.KindTanzuCluster, m.TanzuClusters)
	historyGaps := slices.Concat(missing,
		needKind(m, snapshot.KindCluster, m.Clusters),
		needKind(m, snapshot.KindMachineDeployment, m.MachineDeployments),
		needKind(m, snapshot.KindMachineSet, m.MachineSets),
		needKind(m, snapshot.KindConfigTemplate, m.ConfigTemplates))
	for _, pool := range poolsWithSeveralLabels(s) {
		missing = historyGaps
		if finding, ok := pool.judge(historyGaps); ok {
			d.add(finding, RollingPool{Owner: pool.owner, Pool: pool.Pool})
		} else if !pool.sorted() && pool.owner.Name != "" {
			d.Risks = append(d.Risks, Risk{Cluster: pool.key, Objects: []string{pool.owner.String()},
				Summary: fmt.Sprintf("Pool %s's labels reach the Cluster unsorted. Each change of their order will replace its nodes.", pool.Name)})
		}
	}
	var clusters []string
	for _, owner := range m.TanzuClusters.Items {
		clusters = append(clusters, owner.Key())
	}
	d.settle(missing, "No TanzuKubernetesCluster has a pool with several labels that rolls more often than it is edited."+checked(clusters))
	return d.finished()
}

func (h poolHistory) judge(gaps []Gap) (Finding, bool) {
	finding := Finding{Verdict: Found, Cluster: h.key, FixFlags: "--keep-label KEY"}
	finding.FixNote = "KEY is the one label that the pool keeps."
	finding.Summary = fmt.Sprintf("Pool %s has %d labels, and they keep reaching the Cluster in a different order. "+
		"Each new order is a new bootstrap template, so Cluster API replaces the pool's nodes.", h.Name, len(h.Labels))
	for _, ref := range []snapshot.Ref{h.owner.Ref, h.cluster.Ref, h.deployment.Ref} {
		if ref.Name != "" {
			finding.Objects = append(finding.Objects, ref.String())
		}
	}
	reordered := h.quoteReordering(&finding)
	churning := h.quoteChurn(&finding)
	if m := &h.site.Management; h.sorted() && h.site.Now.Sub(h.newestSet.Created) >= restartedWindow {
		// The pool has been quiet for long enough that a newer controller may have cured it.
		finding.Unseen = needKind(m, snapshot.KindPod, m.Pods)
	}
	rotations := h.rotations
	finding.quoteLast(rotations)
	if reordered {
		return finding, true
	}
	if len(gaps) > 0 || len(rotations) < 2 && h.slow() {
		finding.Verdict, finding.Missing = Suspected, gaps
		finding.Summary = fmt.Sprintf("Pool %s has %d labels and has rolled often, as it does when their order keeps changing. "+
			"Two of its KubeadmConfigTemplates, taken during a rollout, would settle it.", h.Name, len(h.Labels))
	}
	return finding, churning
}

// quoteReordering looks for a recent template that differs from the one before it only in the labels' order.
func (h poolHistory) quoteReordering(finding *Finding) bool {
	for i := len(h.templates) - 1; i > 0 && h.isRecent(h.templates[i].Created); i-- {
		older, newer := h.templates[i-1], h.templates[i]
		if !slices.Equal(older.NodeLabels, newer.NodeLabels) &&
			slices.Equal(slices.Sorted(slices.Values(older.NodeLabels)), slices.Sorted(slices.Values(newer.NodeLabels))) {
			finding.quote(older.Meta, "node-labels: %s", strings.Join(older.NodeLabels, ","))
			finding.quote(newer.Meta, "node-labels: %s", strings.Join(newer.NodeLabels, ","))
			return true
		}
	}
	return false
}

// quoteChurn reports whether the counters that were collected all ran far ahead of the owner's edits, and recently.
// Counters are all that is left once finished rollouts have deleted their MachineSets and templates.
func (h poolHistory) quoteChurn(finding *Finding) bool {
	hasDeployment, hasCluster, hasSet := h.deployment.Name != "", h.cluster.Name != "", h.newestSet.Name != ""
	limit := max(h.owner.Generation, 1) + excessLimit
	if !hasDeployment && (!hasCluster || h.site.Management.MachineDeployments.Collected) ||
		hasDeployment && h.deployment.Revision < limit ||
		hasCluster && h.cluster.Generation < limit ||
		hasSet && !h.isRecent(h.newestSet.Created) {
		return false
	}
	if h.owner.Name != "" {
		finding.quote(h.owner.Meta, "is at generation %d", h.owner.Generation)
	}
	if hasCluster {
		finding.quote(h.cluster.Meta, "is at generation %d", h.cluster.Generation)
	}
	if hasDeployment {
		finding.quote(h.deployment.Meta, "is at revision %d", h.deployment.Revision)
	}
	if hasSet {
		finding.quote(h.newestSet.Meta, "was created %s ago", span(h.site.Now.Sub(h.newestSet.Created)))
	}
	return true
}

func (h poolHistory) slow() bool {
	return h.site.Now.Sub(h.deployment.Created)/time.Duration(max(h.deployment.Revision, 1)) > slowestChurn
}

func (h poolHistory) isRecent(rollout time.Time) bool {
	pods := h.controllers
	restarted := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod snapshot.Pod) bool {
		return !pod.Started.After(rollout) || h.site.Now.Sub(pod.Started) < restartedWindow
	})
	return h.site.Now.Sub(rollout) <= ChurnWindow && (!restarted || !h.sorted())
}

// sorted reports whether the Cluster lists the pool's labels in key order.
func (h poolHistory) sorted() bool {
	return !slices.ContainsFunc(h.cluster.Pools, func(pool snapshot.Pool) bool {
		return pool.Name == h.Name && !slices.IsSortedFunc(pool.Labels, func(a, b snapshot.Label) int { return strings.Compare(a.Key, b.Key) })
	})
}
