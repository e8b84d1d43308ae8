package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

// progress is where a control plane stands with the topology's version.
type progress int

const (
	stable progress = iota
	provisioning
	// pending means that it may not be given the new version yet.
	pending
	upgrading
)

// upgrade decides who may take the topology's version in one pass, and records who could not.
type upgrade struct {
	controlPlane progress
	concurrency  int
	// hasty lets pools upgrade whatever the control plane's progress.
	hasty bool
	// held is set from the first pool that has the hold annotation on.
	held bool
	// These hold the names of MachineDeployments, or of pools that have none.
	upgrading, pending, deferred, uncreated []string
}

func progressOf(controlPlane *controlplanev1.KubeadmControlPlane) progress {
	switch controlPlane.Status.Version { //nolint:staticcheck // It is the oldest version of any Machine, and every release has it.
	case "":
		return provisioning
	case controlPlane.Spec.Version:
		return stable
	}
	return upgrading
}

// planUpgrade takes nil for a control plane that does not exist yet, whose first pools are then made with it.
func (p *pass) planUpgrade(controlPlane *controlplanev1.KubeadmControlPlane) upgrade {
	concurrency, _ := strconv.Atoi(p.cluster.Annotations[clusterv1.ClusterTopologyUpgradeConcurrencyAnnotation]) // The webhook has checked it.
	u := upgrade{concurrency: max(concurrency, 1), hasty: p.env.Chooses("pool-upgrade", "at-once")}
	for _, deployment := range p.deployments() {
		if p.hasOtherVersions(deployment) {
			u.upgrading = append(u.upgrading, deployment.Name)
		}
	}
	switch {
	case controlPlane == nil:
	case controlPlane.Spec.Version == p.topology.Version:
		u.controlPlane = progressOf(controlPlane)
	case progressOf(controlPlane) == stable && len(u.upgrading) == 0:
		u.controlPlane = upgrading
	default:
		u.controlPlane = pending
	}
	return u
}

func (p *pass) hasOtherVersions(deployment *clusterv1.MachineDeployment) bool {
	machines := kube.List[clusterv1.Machine](p.env.Client, client.InNamespace(deployment.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	return slices.ContainsFunc(machines, func(m *clusterv1.Machine) bool { return m.Spec.Version != deployment.Spec.Template.Spec.Version })
}

// admit reports whether a pool's MachineDeployment and templates may be written. It takes the pools in their order.
func (u *upgrade) admit(pool pool, version string) bool {
	_, holds := pool.Metadata.Annotations[clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation]
	_, defers := pool.Metadata.Annotations[clusterv1.ClusterTopologyDeferUpgradeAnnotation]
	u.held = u.held || holds
	name := pool.current.Name
	switch {
	case name == "" && u.controlPlane != stable:
		u.uncreated = append(u.uncreated, pool.Name)
	case name == "", pool.current.Spec.Template.Spec.Version == version:
		return true
	case defers || u.held:
		u.deferred = append(u.deferred, name)
	case u.controlPlane != stable && !u.hasty || len(u.upgrading) >= u.concurrency:
		u.pending = append(u.pending, name)
	default:
		u.upgrading = append(u.upgrading, name)
		return true
	}
	return false
}

// condition returns TopologyReconciled for a pass that had no error.
func (u *upgrade) condition(version string) metav1.Condition {
	var lines []string
	switch u.controlPlane {
	case upgrading:
		lines = append(lines, "KubeadmControlPlane upgrading to version "+version)
	case pending:
		lines = append(lines, "KubeadmControlPlane pending upgrade to version "+version)
	}
	for _, group := range []struct {
		names []string
		state string
	}{
		{u.upgrading, "upgrading to version " + version},
		{u.pending, "pending upgrade to version " + version},
		{u.deferred, "upgrade to version " + version + " deferred"},
		{u.uncreated, "creation deferred"},
	} {
		for _, name := range group.names {
			lines = append(lines, fmt.Sprintf("MachineDeployment %s %s", name, group.state))
		}
	}
	reason := clusterv1.ClusterTopologyReconciledClusterUpgradingReason
	switch len(lines) {
	case 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: clusterv1.ClusterTopologyReconcileSucceededReason}
	case len(u.deferred):
		reason = clusterv1.ClusterTopologyReconciledMachineDeploymentsUpgradeDeferredReason
	}
	return notReconciled(reason, "Cluster is upgrading to "+version+"\n  * "+strings.Join(lines, "\n  * "))
}
