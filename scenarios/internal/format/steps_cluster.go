package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/classes"
	"github.com/vrepro/vrepro/internal/limits"
	"github.com/vrepro/vrepro/internal/suggest"
)

// ClusterSteps change a cluster as its owner would.
type ClusterSteps struct {
	// Provision creates the cluster of this namespace/name, which the world declares as absent.
	Provision *string `json:"provision,omitempty"`
	// Scale adds nodes to a pool, or removes them.
	Scale *Scale `json:"scale,omitempty"`
	// Upgrade changes a cluster's Kubernetes version.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
}

// Scale changes a pool's size.
type Scale struct {
	// Cluster is a namespace/name. The default is the first.
	Cluster string `json:"cluster,omitempty"`
	// Pool is a pool's name, or control-plane.
	Pool string `json:"pool"`
	// By is how many nodes to add. It may be negative.
	By *int32 `json:"by,omitempty"`
	// To is the new size, in place of By.
	To *int32 `json:"to,omitempty"`
}

// Upgrade changes a cluster's version.
type Upgrade struct {
	// Cluster is a namespace/name. The default is the first.
	Cluster string `json:"cluster,omitempty"`
	Version string `json:"version"`
	// Class moves the cluster to another ClusterClass in the same write.
	Class string `json:"class,omitempty"`
}

func (v *validator) clusterStep(path string, s ClusterSteps) {
	switch {
	case s.Provision != nil:
		v.require(path, *s.Provision != "", "provision needs a cluster's namespace/name")
		if cluster, ok := v.managed(path, *s.Provision); ok {
			v.require(path, cluster.Absent, cluster.Key()+` exists from the start; give it "absent: true"`)
		}
	case s.Scale != nil:
		v.scale(path, *s.Scale)
	case s.Upgrade != nil:
		v.upgrade(path, *s.Upgrade)
	}
}

// managed returns the cluster that a step names, if Cluster API manages it.
func (v *validator) managed(path, key string) (fixtures.Cluster, bool) {
	i := 0
	if key != "" {
		i = slices.Index(v.clusterKeys(), key)
		v.check(path+".cluster", suggest.Check("cluster", key, v.clusterKeys()))
	}
	v.require(path, v.World.Flavour != fixtures.Plain, "nothing manages the nodes of a plain world")
	return v.World.Clusters[max(0, i)], i >= 0
}

func (v *validator) scale(path string, s Scale) {
	v.require(path, (s.By == nil) != (s.To == nil), `scale needs one of "by" and "to"`)
	v.require(path+".to", s.To == nil || *s.To >= 0, `"to" cannot be negative; use "by" to remove nodes`)
	v.require(path, *cmp.Or(s.To, s.By, new(int32)) <= limits.Nodes, fmt.Sprintf("a pool may have at most %d nodes", limits.Nodes))
	if cluster, ok := v.managed(path, s.Cluster); ok {
		pools := []string{"control-plane"}
		for _, pool := range cluster.Pools {
			pools = append(pools, pool.Name)
		}
		v.check(path+".pool", suggest.Check("pool", s.Pool, pools))
	}
}

func (v *validator) upgrade(path string, u Upgrade) {
	v.check(path+".version", fixtures.CheckVersion(u.Version))
	if cluster, ok := v.managed(path, u.Cluster); ok && u.Class != "" {
		v.check(path+".class", suggest.Check("class", u.Class, classes.Names()))
		v.require(path+".class", cluster.Class != "", cluster.Key()+" was not created from a class")
	}
}
