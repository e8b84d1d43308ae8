package scaffold

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/shape"
)

func (d *draft) matchFlavour() {
	c := d.subject()
	if c.Flavour == d.World.Flavour {
		return
	}
	d.adapted("%s is a %s cluster, but %s is modelled in the %s flavour only. It has no class or node volumes there.", c.Name, c.Flavour, d.Incident, d.World.Flavour)
	c.Flavour, c.Class, c.ControlPlane.Volumes = d.World.Flavour, "", nil
	for i := range c.Pools {
		c.Pools[i].Volumes = nil
	}
}

// calm takes out what would start an incident of its own, or end this one.
func (d *draft) calm() {
	for _, c := range d.clusters {
		if c.HealthCheck != nil {
			c.HealthCheck = nil
			d.adapted("The health check of %s is left out, because it would replace the Machines that the arms watch.", c.Name)
		}
	}
	for i := range d.subject().Workloads {
		w := &d.subject().Workloads[i]
		if w.DisruptionBudget != nil && d.Incident != "pdb-blocks-drain" && (w.Volumes > 0 || blocksDrains(*w)) {
			w.DisruptionBudget = nil
			d.adapted("The disruption budget of %s is left out, because it could hold up a drain that the arms need.", w.Name)
		}
	}
}

func blocksDrains(w fixtures.Workload) bool {
	scaled := func(amount fixtures.Amount) int {
		n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(string(amount))), int(w.Replicas), true) // It has been checked.
		return n
	}
	if budget := w.DisruptionBudget; budget.MinAvailable != "" {
		return scaled(budget.MinAvailable) >= int(w.Replicas)
	}
	return scaled(w.DisruptionBudget.MaxUnavailable) == 0
}

// placeWorkloads makes sure that every pod has a node to run on.
func (d *draft) placeWorkloads(c *shape.Cluster) {
	if len(c.Workloads) > 0 && workers(c) == 0 && c.Flavour != fixtures.Plain {
		c.Workloads = nil
		d.NotCarried = append(d.NotCarried, c.Name+": Its workloads are left out, because it has no workers.")
	}
	for i, w := range c.Workloads {
		if len(w.NodeSelector) > 0 && !slices.ContainsFunc(c.Pools, func(pool fixtures.Pool) bool { return pool.Replicas > 0 && selects(w, pool) }) {
			c.Workloads[i].NodeSelector = nil
			d.NotCarried = append(d.NotCarried, c.Name+": The node selector of "+w.Name+" is left out, because no pool here matches it.")
		}
	}
}

func selects(w fixtures.Workload, pool fixtures.Pool) bool {
	return labels.SelectorFromSet(w.NodeSelector).Matches(labels.Set(pool.Labels))
}

func workers(c *shape.Cluster) (count int32) {
	for _, pool := range c.Pools {
		count += pool.Replicas
	}
	return count
}

// needWorkers returns the pool that the steps act on, which has a node. All pools together have at least that many.
func (d *draft) needWorkers(least int32) *fixtures.Pool {
	c := d.subject()
	d.preferPool(func(pool fixtures.Pool) bool { return pool.Replicas > 0 })
	if len(c.Pools) == 0 {
		c.Pools = []fixtures.Pool{{Name: "workers"}}
	}
	pool := &c.Pools[0]
	if short := least - workers(c); short > 0 {
		d.adapted("Pool %s grows from %d to %d, because the arms need that many nodes.", pool.Name, pool.Replicas, pool.Replicas+short)
		pool.Replicas += short
	}
	return pool
}

func (d *draft) preferPool(suits func(fixtures.Pool) bool) { moveToFront(d.subject().Pools, suits) }

// moveToFront moves the first item that suits, if there is one.
func moveToFront[T any](items []T, suits func(T) bool) bool {
	i := slices.IndexFunc(items, suits)
	if i > 0 {
		item := items[i]
		copy(items[1:], items[:i])
		items[0] = item
	}
	return i >= 0
}

// undoGrowth is for a trigger that adds a worker. If the customer's pool is waiting for one, the trigger ends at its size.
func (d *draft) undoGrowth() {
	if pool := d.needWorkers(1); d.subject().Waiting[pool.Name] && pool.Replicas > 1 {
		d.adapted("Pool %s asks for %d nodes and has fewer. It starts with %d, and the trigger adds the last.", pool.Name, pool.Replicas, pool.Replicas-1)
		pool.Replicas--
	}
}

// needWorkload returns the most troubled workload that suits, or else adds the incident's own. It is then the first.
func (d *draft) needWorkload(suits func(fixtures.Workload) bool) *fixtures.Workload {
	c := d.subject()
	if !moveToFront(c.Workloads, suits) {
		own, taken := d.template.world.Clusters[0].Workloads[0], map[string]bool{}
		for _, w := range c.Workloads {
			taken[w.Name] = true
		}
		own.Name = shape.Name(own.Name, "", 63, taken)
		c.Workloads = slices.Insert(c.Workloads, 0, own)
		d.adapted("%s %s is added, because the evidence shows no workload that the incident could strike.", own.Kind, own.Name)
	}
	return &c.Workloads[0]
}

func hasVolumes(w fixtures.Workload) bool { return w.Volumes > 0 }

// cast gives a workload of the customer's the part of the incident's own, whose one pod the arms follow.
func (d *draft) cast(suits func(fixtures.Workload) bool, keepVolumes bool) *fixtures.Workload {
	actor, part := d.needWorkload(suits), d.template.world.Clusters[0].Workloads[0]
	if part.Name = actor.Name; keepVolumes {
		part.Volumes = actor.Volumes
	}
	if actor.Kind != part.Kind || actor.Replicas != part.Replicas || actor.Volumes != part.Volumes || len(actor.NodeSelector) > 0 {
		d.adapted("%s %s (replicas %d, volumes %d) is a %s (replicas 1, volumes %d) without its node selector, because the arms follow one pod.",
			actor.Kind, actor.Name, actor.Replicas, actor.Volumes, part.Kind, part.Volumes)
	}
	*actor = part
	for i := 1; i < len(d.subject().Workloads); i++ {
		other := &d.subject().Workloads[i]
		if part.Volumes > 0 && other.Volumes > 0 {
			other.Volumes = 0
			d.adapted("The volumes of %s are left out, because the arms take every disk for that of %s.", other.Name, actor.Name)
		}
		if part.DisruptionBudget != nil && other.DisruptionBudget != nil {
			other.DisruptionBudget = nil
			d.adapted("The disruption budget of %s is left out, because the arms watch that of %s.", other.Name, actor.Name)
		}
	}
	d.bind("workloads.0.name", "app")
	return actor
}

// pin keeps a workload on the first pools, by a label that it gives them.
func (d *draft) pin(w *fixtures.Workload, pools int) {
	const key = "example.com/runs"
	w.NodeSelector = map[string]string{key: w.Name}
	for i := range pools {
		pool := &d.subject().Pools[i]
		pool.Labels = labels.Merge(pool.Labels, w.NodeSelector)
	}
	d.adapted("The label %s keeps %s on the nodes that the trigger strikes.", key, w.Name)
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }
