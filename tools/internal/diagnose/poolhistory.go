package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const rotationPrefix = "Rotating KubeadmConfigTemplate"

// rotatedName is the old template's, or in Cluster API's later wording the new one's.
var rotatedName = regexp.MustCompile(`^(?:/|, ?new ?name ?)([\w.-]*)`)

// poolHistory is one pool with the objects that record its rollouts. Those that were not collected are zero.
type poolHistory struct {
	snapshot.Pool
	site *snapshot.Snapshot
	// key is the cluster's "namespace/name".
	key        string
	owner      snapshot.TanzuCluster
	cluster    snapshot.Cluster
	deployment snapshot.MachineGroup
	newestSet  snapshot.MachineGroup
	templates  []snapshot.ConfigTemplate
	rotations  []snapshot.Line
	// controllers are the TKG controller's pods.
	controllers []snapshot.Pod
}

// member names a pool, or a MachineDeployment, of a cluster.
type member struct{ cluster, name string }

func poolOf[T interface {
	ClusterKey() string
	Pool() string
}](object T) member {
	return member{object.ClusterKey(), object.Pool()}
}

type poolIndex struct {
	site                           *snapshot.Snapshot
	deployments, sets, setsByOwner map[member][]snapshot.MachineGroup
	templates                      map[member][]snapshot.ConfigTemplate
	// rotations are by "cluster-pool".
	rotations   map[string][]snapshot.Line
	controllers []snapshot.Pod
}

func indexPools(s *snapshot.Snapshot) poolIndex {
	m := &s.Management
	return poolIndex{
		site:        s,
		deployments: groupBy(m.MachineDeployments.Items, poolOf),
		sets:        groupBy(m.MachineSets.Items, poolOf),
		setsByOwner: groupBy(m.MachineSets.Items, func(set snapshot.MachineGroup) member {
			return member{set.ClusterKey(), set.Owner(snapshot.KindMachineDeployment)}
		}),
		templates:   groupBy(m.ConfigTemplates.Items, poolOf),
		rotations:   groupBy(recent(m.Logs[snapshot.CAPI].Containing(rotationPrefix), s.Now, ChurnWindow), rotatedPool),
		controllers: m.PodsOf(snapshot.TKG),
	}
}

// rotatedTemplate reads what follows rotationPrefix, with or without its spaces. It is empty if that names none.
func rotatedTemplate(rest string) string {
	if match := rotatedName.FindStringSubmatch(rest); match != nil {
		return match[1]
	}
	return ""
}

// rotatedPool reads a template's name, which is "cluster-pool-random" or "cluster-pool-bootstrap-random".
func rotatedPool(line snapshot.Line) string {
	_, rest, _ := strings.Cut(line.Text, rotationPrefix)
	return strings.TrimSuffix(withoutSuffix(rotatedTemplate(rest)), "-bootstrap")
}

func poolsWithSeveralLabels(s *snapshot.Snapshot) []poolHistory {
	m := &s.Management
	index := indexPools(s)
	var histories []poolHistory
	add := func(ref snapshot.Ref, pools []snapshot.Pool) {
		for _, pool := range pools {
			if len(pool.Labels) >= 2 {
				histories = append(histories, index.history(ref, pool))
			}
		}
	}
	for _, owner := range m.TanzuClusters.Items {
		add(owner.Ref, owner.Pools)
	}
	if !m.TanzuClusters.Collected {
		for _, cluster := range m.Clusters.Items {
			add(cluster.Ref, cluster.Pools)
		}
	}
	return histories
}

func (index poolIndex) history(cluster snapshot.Ref, pool snapshot.Pool) poolHistory {
	m := &index.site.Management
	h := poolHistory{Pool: pool, site: index.site, key: cluster.Key(), controllers: index.controllers}
	h.owner, _ = m.TanzuClusters.Get(cluster.Namespace, cluster.Name)
	h.cluster, _ = m.Clusters.Get(cluster.Namespace, cluster.Name)
	h.rotations = index.rotations[cluster.Name+"-"+pool.Name]
	key := member{h.key, pool.Name}
	sets := index.sets[key]
	if deployments := index.deployments[key]; len(deployments) > 0 {
		h.deployment = deployments[0]
		sets = slices.Concat(sets, index.setsByOwner[member{h.key, h.deployment.Name}])
	}
	var names []string
	for _, template := range index.templates[key] {
		names = append(names, template.Name)
	}
	for _, set := range sets {
		names = append(names, set.ConfigTemplate)
		if set.Created.After(h.newestSet.Created) {
			h.newestSet = set
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if template, ok := m.ConfigTemplates.Get(cluster.Namespace, name); ok {
			h.templates = append(h.templates, template)
		}
	}
	slices.SortStableFunc(h.templates, func(a, b snapshot.ConfigTemplate) int { return a.Created.Compare(b.Created) })
	return h
}
