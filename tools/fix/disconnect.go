package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/action"
	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func planRestartCAPV(s *snapshot.Snapshot, options Options) (*Plan, error) {
	m, diagnosis := &s.Management, diagnose.VCenterDisconnect(s)
	forced := options.Force && len(foundCases(diagnosis)) == 0 && len(diagnosis.Cases) > 0
	if forced {
		diagnosis.Cases = takeAsFound(m, diagnosis.Cases)
	}
	// One restart cures every cluster, so the user need not choose among them.
	cases := foundCases(diagnosis)
	affected := clustersOf(cases)
	if options.Cluster != "" || len(cases) == 0 {
		c, err := choose(diagnosis, options.Cluster)
		if err != nil {
			return nil, err
		}
		cases = []diagnose.Case[snapshot.Infrastructure]{c}
	}
	plan := newPlan(cases[0].Finding)
	if forced {
		plan.warn("The verdict is only suspected. If the cause is another, the restart will not help.")
	}
	plan.warn("CAPV will carry out every creation and deletion that has been waiting, in %s. Other VMs are not touched.",
		cmp.Or(strings.Join(affected, ", "), "any cluster"))
	if err := plan.addRestart(m, snapshot.CAPV); err != nil {
		return nil, err
	}
	plan.addAwaitCAPV(m, cases)
	return plan, nil
}

// takeAsFound gives suspected cases the targets that their findings name.
func takeAsFound(m *snapshot.Kube, suspected []diagnose.Case[snapshot.Infrastructure]) []diagnose.Case[snapshot.Infrastructure] {
	cases := slices.Clone(suspected)
	for i, c := range cases {
		cases[i].Verdict, cases[i].Repairable = diagnose.Found, diagnose.DeploymentsOf(m, snapshot.CAPV)
		cases[i].Targets = slices.DeleteFunc(slices.Concat(m.VSphereVMs.Items, m.VSphereClusters.Items), func(object snapshot.Infrastructure) bool {
			return !slices.Contains(c.Objects, object.String())
		})
	}
	return cases
}

func (p *Plan) addAwaitCAPV(m *snapshot.Kube, cases []diagnose.Case[snapshot.Infrastructure]) {
	var neglected action.AwaitReconciled
	for _, c := range cases {
		for _, object := range c.Targets {
			neglected.Objects = append(neglected.Objects, action.Of(object.Meta))
		}
	}
	if len(neglected.Objects) > 0 {
		p.add(neglected, "Wait until the waiting VMs are ready or deleted")
		return
	}
	p.warn("The evidence shows no waiting VM, so only the restart itself is verified.")
	var rollouts action.Sequence
	for _, deployment := range m.DeploymentsOf(snapshot.CAPV) {
		rollouts = append(rollouts, action.AwaitDeployment{Deployment: action.Of(deployment.Meta)})
	}
	p.addAll(rollouts, "Wait until CAPV's new pods are available")
}
