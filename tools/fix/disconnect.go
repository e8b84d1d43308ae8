package fix

import (
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func planRestartCAPV(s *snapshot.Snapshot, options Options) (*Plan, error) {
	diagnosis := diagnose.VCenterDisconnect(s)
	// One restart cures every cluster, so the user need not choose among them.
	affected := clustersOf(foundCases(diagnosis))
	if options.Cluster == "" && len(affected) > 0 {
		options.Cluster = affected[0]
	}
	c, err := choose(diagnosis, options.Cluster)
	if err != nil {
		return nil, err
	}
	plan := newPlan(c.Cluster)
	plan.warn("CAPV will carry out every creation and deletion that has been waiting, in %s. Other VMs are not touched.", strings.Join(affected, ", "))
	if err := plan.addRestart(&s.Management, snapshot.CAPV); err != nil {
		return nil, err
	}
	plan.add(action.Verify{
		Kinds:     []snapshot.Kind{snapshot.KindVSphereVM, snapshot.KindVSphereCluster},
		Namespace: c.Targets[0].Namespace,
		Timeout:   30 * time.Minute,
		Pending:   func(m *snapshot.Kube) string { return stillNeglected(m, c.Targets) },
	}, "Wait until the waiting VMs are ready or deleted")
	return plan, nil
}

func stillNeglected(m *snapshot.Kube, neglected []snapshot.Infrastructure) string {
	for _, object := range slices.Concat(m.VSphereVMs.Items, m.VSphereClusters.Items) {
		switch {
		case !slices.ContainsFunc(neglected, func(n snapshot.Infrastructure) bool { return n.Ref == object.Ref }):
		case object.Deleting():
			return object.String() + " is not deleted"
		case !object.Ready:
			return object.String() + " is not ready"
		}
	}
	return ""
}
