package scaffold

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/tools/vrepro/internal/shape"
)

// meetNeeds gives the first cluster what the scenario declares that it needs, and what its own cluster has.
func (d *draft) meetNeeds() {
	c, own, needs := d.subject(), d.template.own(), d.template.Needs
	d.matchFlavour()
	d.calm()
	if needs.OwnClass && c.Class != own.Class {
		c.Class = own.Class
		d.adapted("%s starts on the class that the arms need: %s.", c.Name, cmp.Or(own.Class, "none, as a TanzuKubernetesCluster"))
	}
	if needs.ControlPlane > 0 && c.ControlPlane.Replicas != needs.ControlPlane {
		d.adapted("The control plane has %d nodes in place of %d, because the arms count them.", needs.ControlPlane, c.ControlPlane.Replicas)
		c.ControlPlane.Replicas = needs.ControlPlane
	}
	if len(c.ControlPlane.Volumes) == 0 && len(own.ControlPlane.Volumes) > 0 {
		c.ControlPlane.Volumes = own.ControlPlane.Volumes
		d.adapted("The control plane gets a volume, because the incident needs one.")
	}
	if own.HealthCheck != nil || own.StaticAddresses > 0 {
		c.HealthCheck, c.StaticAddresses = own.HealthCheck, own.StaticAddresses
		d.adapted("%s has the health check and the address pool of the incident's own cluster.", c.Name)
	}
	c.Absent, c.NetworkPlugin = own.Absent, own.NetworkPlugin
	c.ControlPlane.KubeVIP, c.ControlPlane.CertificatesLeft = own.ControlPlane.KubeVIP, own.ControlPlane.CertificatesLeft
	if len(own.Pools) > 0 {
		d.needPool(own.Pools[0])
	}
	if needs.Upgrades {
		d.needUpgrade()
	}
	if len(own.Workloads) > 0 {
		d.needWorkload(own.Workloads[0])
	}
	d.keepName("namespace", &c.Namespace, own.Namespace)
	d.keepName("name", &c.Name, own.Name)
	if len(own.Pools) > 0 {
		d.keepName("pools.0.name", &c.Pools[0].Name, own.Pools[0].Name)
	}
}

// keepName gives a part of the cluster its name in the scenario, if the steps spell that out.
func (d *draft) keepName(path string, name *string, own string) {
	if *name != own && d.template.param(path) == "" && d.template.spells(own) {
		d.adapted("%s is named %s, because the steps name it so, and not by a parameter.", *name, own)
		*name = own
	}
}

func (d *draft) needPool(own fixtures.Pool) {
	c, needs := d.subject(), d.template.Needs
	moveToFront(c.Pools, func(pool fixtures.Pool) bool {
		return pool.Replicas > 0 && (len(own.Volumes) == 0 || len(pool.Volumes) > 0) && (!needs.AddsLabels || len(pool.Labels) > 1)
	})
	pool := d.needWorkers(max(1, needs.Workers))
	if len(pool.Volumes) == 0 && len(own.Volumes) > 0 {
		pool.Volumes = own.Volumes
		d.adapted("Pool %s gets a node volume, because the incident needs one.", pool.Name)
	}
	if needs.AddsWorker && c.Waiting[pool.Name] && pool.Replicas > max(1, needs.Workers) {
		d.adapted("Pool %s asks for %d nodes and has fewer. It starts with %d, and the trigger adds the last.", pool.Name, pool.Replicas, pool.Replicas-1)
		pool.Replicas--
	}
	if needs.AddsLabels {
		d.holdBackLabels(pool)
	}
}

// holdBackLabels leaves the pool its first label, and the others for the trigger to add.
func (d *draft) holdBackLabels(pool *fixtures.Pool) {
	all := labels.Merge(pool.Labels, nil)
	for _, spare := range [][2]string{{"tier", "web"}, {"zone", "east"}} {
		if !all.Has(spare[0]) && len(all) < 2 {
			all[spare[0]] = spare[1]
			d.adapted("Pool %s gets the label %s, because the incident needs two.", pool.Name, spare[0])
		}
	}
	keys := slices.Sorted(maps.Keys(all))
	d.site.Labels, pool.Labels = all, map[string]string{keys[0]: all[keys[0]]}
	d.adapted("Pool %s starts with the label %s alone. The trigger adds %s.", pool.Name, keys[0], strings.Join(keys[1:], ", "))
	for _, cluster := range d.clusters {
		for i, other := range cluster.Pools {
			if own := slices.Sorted(maps.Keys(other.Labels)); len(own) > 1 && cluster.Class == "" {
				cluster.Pools[i].Labels = map[string]string{own[0]: other.Labels[own[0]]}
				d.adapted("Pool %s of %s keeps the label %s alone, because the incident would strike it from the start.", other.Name, cluster.Name, own[0])
			}
		}
	}
	for i, w := range d.subject().Workloads {
		if len(w.NodeSelector) > 0 && selects(w, fixtures.Pool{Labels: all}) {
			d.subject().Workloads[i].NodeSelector = nil
			d.adapted("The node selector of %s is left out, because the arms change those labels. On the real cluster, mind it before the fix.", w.Name)
		}
	}
}

// needUpgrade picks the version that the trigger upgrades to. Cluster API refuses to skip a minor version.
func (d *draft) needUpgrade() {
	c := d.subject()
	from, target := semver.MustParse(c.Version[1:]), c.Target
	if target == "" || semver.MustParse(target[1:]).Minor > from.Minor+1 {
		target = "v" + semver.Version{Major: from.Major, Minor: from.Minor + 1, Build: from.Build}.String()
		d.adapted("The evidence shows no upgrade of %s by one step, so the trigger goes from %s to %s.", c.Name, c.Version, target)
	}
	d.site.Target, d.World.Images = target, []string{target}
}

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
		if w.DisruptionBudget != nil && !slices.ContainsFunc(d.template.own().Workloads, hasBudget) && (w.Volumes > 0 || blocksDrains(*w)) {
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
	moveToFront(c.Pools, func(pool fixtures.Pool) bool { return pool.Replicas > 0 })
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

func hasBudget(w fixtures.Workload) bool { return w.DisruptionBudget != nil }

// needWorkload puts first the most troubled workload that is like the incident's own, or else adds that.
func (d *draft) needWorkload(own fixtures.Workload) {
	c := d.subject()
	if !moveToFront(c.Workloads, func(w fixtures.Workload) bool {
		return (own.Volumes == 0 || w.Volumes > 0) && (!hasBudget(own) || hasBudget(w))
	}) {
		added, taken := own, map[string]bool{}
		for _, w := range c.Workloads {
			taken[w.Name] = true
		}
		added.Name = shape.Name(own.Name, "", 63, taken)
		c.Workloads = slices.Insert(c.Workloads, 0, added)
		d.adapted("%s %s is added, because the evidence shows no workload that the incident could strike.", added.Kind, added.Name)
	}
	w := &c.Workloads[0]
	if d.template.Needs.AnyWorkload && len(c.Pools) > 0 {
		strays := slices.ContainsFunc(c.Pools[1:], func(other fixtures.Pool) bool { return other.Replicas > 0 && selects(*w, other) })
		if strays || len(c.Pools) > 1 && !selects(*w, c.Pools[0]) {
			d.pin(w, 1)
		}
		return
	}
	d.reshape(w, own)
	d.keepName("workloads.0.name", &w.Name, own.Name)
	// A plain cluster's control plane takes pods too, and must not be the node that the trigger strikes.
	if d.World.Flavour == fixtures.Plain && len(c.Workloads) > 1 {
		d.needWorkers(2)
		d.pin(w, len(c.Pools))
	}
}

// reshape makes a workload of the customer's like the incident's own, whose pods the arms follow.
func (d *draft) reshape(w *fixtures.Workload, own fixtures.Workload) {
	if own.Name = w.Name; d.template.param("workloads.0.volumes") != "" {
		own.Volumes = w.Volumes
	}
	if w.Kind != own.Kind || w.Replicas != own.Replicas || w.Volumes != own.Volumes || len(w.NodeSelector) > 0 {
		d.adapted("%s %s (replicas %d, volumes %d) is a %s (replicas %d, volumes %d) without its node selector, because the arms follow its pods.",
			w.Kind, w.Name, w.Replicas, w.Volumes, own.Kind, own.Replicas, own.Volumes)
	}
	if hasBudget(own) && *w.DisruptionBudget != *own.DisruptionBudget {
		d.adapted("The disruption budget of %s is the incident's own, which is the case that the arms repair.", w.Name)
	}
	*w = own
	for i := 1; i < len(d.subject().Workloads); i++ {
		other := &d.subject().Workloads[i]
		if own.Volumes > 0 && other.Volumes > 0 {
			other.Volumes = 0
			d.adapted("The volumes of %s are left out, because the arms take every disk for that of %s.", other.Name, w.Name)
		}
		if hasBudget(own) && hasBudget(*other) {
			other.DisruptionBudget = nil
			d.adapted("The disruption budget of %s is left out, because the arms watch that of %s.", other.Name, w.Name)
		}
	}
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
