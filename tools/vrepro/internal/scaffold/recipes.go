package scaffold

import (
	"slices"

	"github.com/vrepro/vrepro/fixtures"
)

// recipe says how an incident's steps come to apply to another shape.
type recipe struct {
	// apply gives the shape what the incident needs, and sets the incident's parameters.
	apply func(*draft)
	// rewrites replace the built-in world's sizes and names in the steps, as pairs of old and new text.
	rewrites []string
	// neighbours says that the arms hold with other clusters in the world.
	neighbours bool
}

func recipes() map[string]recipe {
	var (
		oneMore   = []string{"$(workers) + 2", "$(nodes) + 1"}
		allNodes  = []string{"$(controlPlane) + $(workers)", "$(nodes)"}
		theApp    = []string{"== 'app'", "== '$(app)'"}
		theDB     = []string{"'db-0'", "'$(app)-0'"}
		grows     = (*draft).undoGrowth
		hasWorker = func(d *draft) { d.needWorkers(1) }
		podMoves  = func(d *draft) { d.needWorkers(2); d.cast(hasVolumes, false) }
	)
	// A plain cluster's pod can start on any node, so the arms look for it.
	findA := func(sequence string, more ...string) []string {
		return append([]string{
			"  " + sequence + ":\n", "  " + sequence + ":\n  - remember: {nodeA: \"workload.pods.filter(p, p.label('app') == '$(app)')[0].spec.nodeName\"}\n",
			"'$(A)'", "nodeA", "$(A)", "$(nodeA)", theApp[0], theApp[1],
		}, more...)
	}
	return map[string]recipe{
		"vcenter-disconnect":   {apply: vcenterDisconnect, rewrites: allNodes, neighbours: true},
		"image-deletion":       {apply: imageDeletion, neighbours: true},
		"label-reorder":        {apply: labelReorder, neighbours: true},
		"dual-mounts":          {apply: dualMounts, neighbours: true},
		"shutdown-node-detach": {apply: shutdownNodeDetach, rewrites: findA("shutdown", "name: app,", "name: $(app),")},

		"cluster-paused":                {apply: hasWorker, rewrites: oneMore},
		"node-deletion-destroys-disk":   {apply: func(d *draft) { losesANode(d, false) }, rewrites: findA("locate", "name: app-data0", "name: $(app)-data0")},
		"node-never-initialised":        {apply: grows, rewrites: []string{"machines.size() == 3", "machines.size() == $(nodes) + 1"}},
		"orphaned-volume-attachment":    {apply: podMoves, rewrites: theDB},
		"password-rotated":              {apply: hasWorker},
		"pdb-blocks-drain":              {apply: pdbBlocksDrain},
		"power-on-refused":              {apply: grows, rewrites: oneMore},
		"powered-off-node-holds-volume": {apply: podMoves, rewrites: theApp},
		"session-leak":                  {apply: grows, rewrites: oneMore},
		"snapshot-blocks-detach":        {apply: podMoves, rewrites: append([]string{"name: db,", "name: $(app),"}, theDB...)},
		"stale-etcd-member": {apply: staleEtcdMember, rewrites: []string{
			"machines.size() == 3 && workload.nodes.size() == 2", "machines.size() == $(nodes) && workload.nodes.size() == $(nodes) - 1",
		}},
		"stale-thumbprint":            {apply: grows, rewrites: oneMore},
		"template-missing":            {apply: templateMissing, rewrites: append([]string{"$(workers) + 1", "$(nodes)"}, oneMore...)},
		"vm-deleted-in-vcenter":       {apply: podMoves, rewrites: theDB},
		"webhook-certificate-expired": {apply: grows, rewrites: allNodes},
	}
}

func vcenterDisconnect(d *draft) {
	d.undoGrowth()
	if slices.ContainsFunc(d.subject().Workloads, hasVolumes) {
		d.template.rewrite("vCenter gets no task", "vCenter gets no task from CAPV",
			"vcenter.tasks.size() == 0", "vcenter.calls.all(c, c.client != 'capv' || !c.method.endsWith('_Task'))",
			"vcenter.tasks.", "vcenter.tasks.filter(t, !(t.method in ['AttachDisk_Task', 'DetachDisk_Task'])).")
		d.adapted("The arms allow attaching and detaching disks, because the CSI driver has its own session and moves a drained node's volumes.")
	}
}

func pdbBlocksDrain(d *draft) {
	d.needWorkers(2)
	var before fixtures.DisruptionBudget
	actor := d.cast(func(w fixtures.Workload) bool {
		if w.DisruptionBudget != nil {
			before = *w.DisruptionBudget
		}
		return w.DisruptionBudget != nil
	}, false)
	if before != *actor.DisruptionBudget && before != (fixtures.DisruptionBudget{}) {
		d.adapted("The budget of %s requires its one pod, which is the case that the arms repair.", actor.Name)
	}
}

func staleEtcdMember(d *draft) {
	if plane := &d.subject().ControlPlane; plane.Replicas != 3 {
		d.adapted("The control plane has 3 nodes in place of %d, because the arms count etcd's members.", plane.Replicas)
		plane.Replicas = 3
	}
}

func templateMissing(d *draft) {
	d.undoGrowth()
	d.template.set("template", fixtures.ImageName(d.subject().Version))
}

func shutdownNodeDetach(d *draft) {
	losesANode(d, true)
	d.bind("workloads.0.volumes", "volumes")
	if slices.ContainsFunc(d.subject().Workloads, func(w fixtures.Workload) bool { return w.Kind == "DaemonSet" }) {
		d.template.rewrite("  - rejoined\n", "  - rejoined\n  - advance: 1m # Its DaemonSets' pods are created only now.\n")
	}
}

// losesANode is for a plain cluster, whose control plane takes pods too and must not be the node that is lost.
func losesANode(d *draft, keepVolumes bool) {
	d.needWorkers(1)
	actor := d.cast(hasVolumes, keepVolumes)
	if len(d.subject().Workloads) > 1 {
		d.needWorkers(2)
		d.pin(actor, len(d.subject().Pools))
	}
	d.template.unset("A")
}
