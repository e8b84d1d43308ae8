package moves

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/classes"
	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/scenarios/compose"
)

// operations are what a site's owner does in the ordinary way. They have about half of the weight.
func operations() []Family {
	return []Family{
		{"scale", 6, scale},
		{"upgrade", 8, upgrade},
		{"release", 8, release},
		{"label", 4, label},
		{"delete-machine", 4, deleteMachine},
		{"delete-pod", 2, deletePod},
		{"delete-image", 3, deleteImage},
		{"restart", 2, restart},
		{"cordon", 1, cordon},
		{"pause", 1, pause},
	}
}

func scale(b *Board) (moves []Move) {
	if !b.managed() {
		return nil
	}
	for i := range b.wanted.Pools {
		pool := &b.wanted.Pools[i]
		for _, by := range []int32{1, -1} {
			if to := pool.Replicas + by; to >= min(1, b.born.Pools[i].Replicas) && to <= b.born.Pools[i].Replicas+2 {
				m := once(fmt.Sprint(pool.Name, " ", by), compose.Scale{Pool: pool.Name, By: &by})
				m.done = func() { pool.Replicas = to }
				moves = append(moves, m)
			}
		}
	}
	return moves
}

// upgrade moves to a newer version that has an image, to a newer class, or to both.
func upgrade(b *Board) (moves []Move) {
	if !b.managed() || !b.adopted() {
		return nil
	}
	versions, toClasses := []string{b.wanted.Version}, []string{b.wanted.Class}
	for _, image := range b.images() {
		if version, _ := fixtures.ImageVersion(image); CanUpgrade(b.wanted.Version, version) {
			versions = append(versions, version)
		}
	}
	for _, class := range classes.Names() {
		if b.wanted.Class != "" && class != classes.TanzuKubernetesCluster && class > b.wanted.Class {
			toClasses = append(toClasses, class)
		}
	}
	for _, version := range versions {
		for _, class := range toClasses {
			m := once(strings.TrimSpace(version+" "+class), compose.Upgrade{Version: version})
			if class != b.wanted.Class {
				m.Steps[0] = compose.Upgrade{Version: version, Class: class}
			} else if version == b.wanted.Version {
				continue
			}
			m.Insists, m.Holds = true, []string{desiredImages}
			m.done = func() { b.wanted.Version, b.wanted.Class = version, class }
			moves = append(moves, m)
		}
	}
	return moves
}

// desiredImages is held while an upgrade is half done, and so names both the old image and the new.
const desiredImages = "desired images"

// CanUpgrade reports whether Kubernetes allows a cluster to go from one version to the other.
func CanUpgrade(from, to string) bool {
	old, oldErr := semver.ParseTolerant(from)
	next, nextErr := semver.ParseTolerant(to)
	return oldErr == nil && nextErr == nil && next.GT(old) && next.Major == old.Major && next.Minor <= old.Minor+1
}

// release goes to the newest only, so that any defect that is met belongs to the releases that the world was given.
func release(b *Board) (moves []Move) {
	for _, c := range sim.Components(b.flavour()) {
		if newest := c.Releases[len(c.Releases)-1]; b.world.Release(c.Name) != newest {
			moves = append(moves, once(c.Name, compose.Release{Map: config.Map[string]{{Name: c.Name, Value: newest}}}))
		}
	}
	return moves
}

func label(b *Board) (moves []Move) {
	if !b.managed() {
		return nil
	}
	for i := range b.wanted.Pools {
		pool := &b.wanted.Pools[i]
		labels := map[string]string{fmt.Sprint("team-", len(pool.Labels)): "a"}
		maps.Copy(labels, pool.Labels)
		m := once(pool.Name, b.labelStep(i, labels))
		m.done = func() { pool.Labels = labels }
		moves = append(moves, m)
	}
	return moves
}

func (b *Board) labelStep(pool int, labels map[string]string) compose.Patch {
	add := func(resource, path string, value any) compose.Patch {
		patch := b.patch(resource, b.born.Name)
		patch.JSON, _ = json.Marshal([]map[string]any{{"op": "add", "path": fmt.Sprintf(path, pool), "value": value}}) // It is plain data.
		return patch
	}
	switch c := b.wanted; {
	case b.flavour() == fixtures.TKG:
		return merge(b.patch("machinedeployments", c.Name+"-"+c.Pools[pool].Name), labels, "spec", "template", "metadata", "labels")
	case c.Class != "":
		return add("clusters", "/spec/topology/workers/machineDeployments/%d/metadata", map[string]any{"labels": labels})
	default:
		return add("tanzukubernetesclusters", "/spec/topology/nodePools/%d/labels", labels)
	}
}

func (b *Board) patch(resource, name string) compose.Patch {
	return compose.Patch{Target: compose.Target{Resource: resource, Selection: compose.Selection{Namespace: b.born.Namespace, Name: name}}}
}

// merge makes the patch set the field at a path.
func merge(patch compose.Patch, value any, path ...string) compose.Patch {
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	patch.Merge, _ = json.Marshal(value) // It is plain data.
	return patch
}

func deleteMachine(b *Board) (moves []Move) {
	for _, n := range b.nodes() {
		if machine := kube.Find[clusterv1.Machine](b.management, b.born.Namespace, n.name); machine != nil && machine.DeletionTimestamp == nil {
			moves = append(moves, n.aim(once("", compose.Delete{Target: compose.Target{Resource: "machines", Selection: compose.Selection{Name: n.inSteps}}})))
		}
	}
	return moves
}

func deletePod(b *Board) (moves []Move) {
	for _, workload := range b.born.Workloads {
		if !b.wanted.Absent && slices.ContainsFunc(kube.List[corev1.Pod](b.workload), func(pod *corev1.Pod) bool { return pod.Labels["app"] == workload.Name }) {
			one := compose.Selection{In: sim.Workload, Where: fmt.Sprintf("self.label('app') == '%s'", workload.Name), Limit: 1}
			moves = append(moves, once(workload.Name, compose.Delete{Target: compose.Target{Resource: "pods", Selection: one}}))
		}
	}
	return moves
}

// deleteImage tidies away an old image, which no desired spec names.
func deleteImage(b *Board) (moves []Move) {
	for _, image := range b.images() {
		if version, _ := fixtures.ImageVersion(image); b.wants(image) || CanUpgrade(b.wanted.Version, version) {
			continue
		}
		m := once(image, compose.LibraryItem{Delete: image})
		if b.flavour() == fixtures.TKG {
			m.Steps[0] = compose.Template{Destroy: image}
		}
		m.Holds = []string{desiredImages}
		moves = append(moves, m)
	}
	return moves
}

func restart(b *Board) (moves []Move) {
	for _, name := range b.components() {
		m := once(name, compose.Restart(name))
		m.Holds = []string{"process " + name}
		moves = append(moves, m)
	}
	return moves
}

func cordon(b *Board) []Move {
	return b.eachNode(func(n node) Move {
		node := compose.NodeName{Node: n.inSteps}
		return Move{Steps: []compose.Action{compose.Cordon{NodeName: node}}, Undo: func() compose.Action {
			return when(b.hasNode(n.name), compose.Uncordon{NodeName: node})
		}}
	})
}

func pause(b *Board) []Move {
	if !b.managed() {
		return nil
	}
	paused := func(is bool) compose.Patch { return merge(b.patch("clusters", b.born.Name), is, "spec", "paused") }
	return []Move{transient("", paused(true), paused(false), "pause")}
}
