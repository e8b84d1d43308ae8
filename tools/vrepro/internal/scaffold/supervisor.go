package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/classes"
)

// upgradeTarget returns the version that the trigger upgrades to. Cluster API refuses to skip a minor version.
func (d *draft) upgradeTarget() string {
	c := d.subject()
	from, target := semver.MustParse(c.Version[1:]), c.Target
	if target == "" || semver.MustParse(target[1:]).Minor > from.Minor+1 {
		target = "v" + semver.Version{Major: from.Major, Minor: from.Minor + 1, Build: from.Build}.String()
		d.adapted("The evidence shows no upgrade of %s by one step, so the trigger goes from %s to %s.", c.Name, c.Version, target)
	}
	d.World.Images = []string{target}
	// Nodes are replaced one at a time.
	const minutesPerNode, ample = 10, 9
	if nodes := c.ControlPlane.Replicas + workers(c); nodes > ample {
		d.template.set("upgradeWithin", fmt.Sprint(30+nodes*minutesPerNode, "m"))
	}
	return target
}

func imageDeletion(d *draft) {
	c := d.subject()
	d.preferPool(func(pool fixtures.Pool) bool { return pool.Replicas > 0 && len(pool.Volumes) > 0 })
	pool, target := d.needWorkers(1), d.upgradeTarget()
	if len(pool.Volumes) == 0 {
		pool.Volumes = d.template.world.Clusters[0].Pools[0].Volumes
		d.adapted("Pool %s gets a node volume, because a VM's last volume can always detach.", pool.Name)
	}
	actor := d.needWorkload(hasVolumes)
	if slices.ContainsFunc(c.Pools[1:], func(other fixtures.Pool) bool { return other.Replicas > 0 && selects(*actor, other) }) || len(c.Pools) > 1 && !selects(*actor, *pool) {
		d.pin(actor, 1)
	}
	d.placeWorkloads(c)
	var stateful, daemons []string
	for _, w := range c.Workloads {
		if w.Volumes > 0 {
			stateful = append(stateful, w.Name)
		} else if w.Kind == "DaemonSet" && selects(w, *pool) {
			daemons = append(daemons, w.Name)
		}
	}
	if len(stateful) > 1 || actor.Volumes > 1 || actor.Replicas > pool.Replicas {
		d.dropArm("one-volume", "some node has several volumes even without its own")
	}
	if min(actor.Replicas, pool.Replicas) < 2 {
		d.dropArm("strip-finalizer", "it needs a second node with a volume to get stuck")
	}
	images := map[string]bool{target: true}
	for _, cluster := range d.clusters {
		images[cluster.Version] = true
	}
	d.bind("pools.0.volumes", "nodeVolumes")
	d.template.set("images", len(images))
	d.template.set("target", target)
	d.template.set("old", fixtures.ImageName(c.Version))
	d.template.set("new", fixtures.ImageName(target))
	d.template.set("unused", fixtures.ImageName("v1.0.0+unused"))
	d.template.set("stateful", celList(stateful))
	d.template.set("daemons", celList(daemons))
}

// celList takes names that have been checked.
func celList(names []string) string {
	if len(names) == 0 {
		return "[]"
	}
	return "['" + strings.Join(slices.Sorted(slices.Values(names)), "', '") + "']"
}

func (d *draft) dropArm(name, because string) {
	d.template.dropArm(name)
	d.adapted("The arm %s is left out, because %s.", name, because)
}

func labelReorder(d *draft) {
	c := d.subject()
	if c.Class != "" {
		c.Class = ""
		d.adapted("%s is a TanzuKubernetesCluster here, because the defect is in that kind's controller.", c.Name)
	}
	d.preferPool(func(pool fixtures.Pool) bool { return pool.Replicas > 0 && len(pool.Labels) > 1 })
	pool := d.needWorkers(1)
	all := map[string]string{}
	maps.Copy(all, pool.Labels)
	for _, spare := range [][2]string{{"tier", "web"}, {"zone", "east"}} {
		if _, has := all[spare[0]]; !has && len(all) < 2 {
			all[spare[0]] = spare[1]
			d.adapted("Pool %s gets the label %s, because the incident needs two.", pool.Name, spare[0])
		}
	}
	keys := sortedKeys(all)
	pool.Labels = map[string]string{keys[0]: all[keys[0]]}
	d.adapted("Pool %s starts with the label %s alone. The trigger adds %s.", pool.Name, keys[0], strings.Join(keys[1:], ", "))
	for _, cluster := range d.clusters {
		for i, other := range cluster.Pools {
			if own := sortedKeys(other.Labels); len(own) > 1 && cluster.Class == "" {
				cluster.Pools[i].Labels = map[string]string{own[0]: other.Labels[own[0]]}
				d.adapted("Pool %s of %s keeps the label %s alone, because it would roll from the start.", other.Name, cluster.Name, own[0])
			}
		}
	}
	for i, w := range c.Workloads {
		if len(w.NodeSelector) > 0 && selects(w, fixtures.Pool{Labels: all}) {
			c.Workloads[i].NodeSelector = nil
			d.adapted("The node selector of %s is left out, because the arms change those labels. On the real cluster, mind it before the fix.", w.Name)
		}
	}
	changed := "changed"
	if all[keys[0]] == changed {
		changed = "again"
	}
	if slices.ContainsFunc(c.Pools[1:], func(other fixtures.Pool) bool { return len(other.Labels) > 0 }) {
		// The arms count the Nodes that have a label, and another pool's may have it too.
		d.template.rewrite("workload.nodes.", "$(poolNodes).")
		d.template.set("poolNodes", "workload.nodes.filter(n, machines.exists(m, m.name() == n.name() && "+
			"m.label('topology.cluster.x-k8s.io/deployment-name') == '$(pool)'))")
	}
	d.template.unset("otherPool")
	d.template.set("first", keys[0])
	d.template.set("firstValue", all[keys[0]])
	d.template.set("second", keys[1])
	d.template.set("secondValue", all[keys[1]])
	d.template.set("labels", all)
	d.template.set("changedValue", changed)
	d.template.set("changedLabels", map[string]string{keys[0]: changed})
}

func dualMounts(d *draft) {
	c := d.subject()
	if c.Class != classes.BuiltinGenericV310 {
		c.Class = classes.BuiltinGenericV310
		d.adapted("%s starts on the class %s. The trigger moves it to %s.", c.Name, c.Class, classes.BuiltinGenericV330)
	}
	if len(c.ControlPlane.Volumes) == 0 {
		c.ControlPlane.Volumes = d.template.world.Clusters[0].ControlPlane.Volumes
		d.adapted("The control plane gets a volume, because the incident needs one.")
	}
	// The first volume fails, and its unit is named as systemd-escape would.
	unit := strings.NewReplacer("-", `\x2d`, "/", "-").Replace(c.ControlPlane.Volumes[0].MountPath[1:]) + ".mount"
	d.bind("controlPlane.volumes", "volumes")
	d.bind("version", "old")
	d.template.set("new", d.upgradeTarget())
	d.template.set("unit", unit)
	d.template.set("healthChecks", 1+len(c.Pools))
}
