package assemble

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// cluster is the units that are known to belong together.
type cluster struct {
	units      []*unit
	management bool
	// root is set if a collector's layout, and not a guess, holds it together.
	root string
	// recorded is what a vrepro bundle's manifest says of it.
	recorded *bundle.Cluster
	// nodes holds the UID of each Node, by name.
	nodes map[string]string
	links map[string]bool
	view  *snapshot.Kube
}

func newCluster() *cluster { return &cluster{nodes: map[string]string{}, links: map[string]bool{}} }

func (c *cluster) add(units ...*unit) {
	c.units = append(c.units, units...)
	for _, u := range units {
		for _, link := range u.links() {
			c.links[link] = true
		}
		for _, object := range u.group.Objects {
			if object.Kind == snapshot.KindNode {
				c.nodes[object.Name] = object.UID
			}
		}
	}
}

func (c *cluster) absorb(other *cluster) {
	c.add(other.units...)
	c.management, c.root, c.recorded = c.management || other.management, cmp.Or(c.root, other.root), cmp.Or(c.recorded, other.recorded)
}

// sameAs goes by shared names, unless two different Nodes have the same one.
func (c *cluster) sameAs(other *cluster) bool {
	if len(c.links) > len(other.links) {
		c, other = other, c
	}
	for name, uid := range c.nodes {
		if twin := other.nodes[name]; twin != uid && twin != "" && uid != "" {
			return false
		}
	}
	if c.recorded != nil && other.recorded != nil && c.recorded.Name != other.recorded.Name {
		return false
	}
	for link := range c.links {
		if other.links[link] {
			return true
		}
	}
	return false
}

// sorter puts units into clusters, going from what is certain to what is likely.
type sorter struct {
	*reader
	management *cluster
	workloads  []*cluster
	// shared is the length of the folder that all paths start with, whose name says nothing about any one file.
	shared int
}

func (r *reader) fillClusters(clock *clock) {
	s := &sorter{reader: r, management: newCluster(), shared: sharedFolder(r.files)}
	loose := s.sortByContent(s.byLayout())
	// The Machines are needed to recognise workload clusters.
	machines := s.machineOwners()
	for _, c := range loose {
		s.sortByGuess(c, machines)
	}
	if len(s.management.units) > 0 || s.management.recorded != nil {
		r.site.Management.Name = "management"
		s.fill(s.management, &r.site.Management, clock)
	}
	for i, c := range s.workloads {
		view := &snapshot.Kube{}
		s.fill(c, view, clock)
		view.Name = s.nameOf(c, machines, fmt.Sprintf("workload-%d", i+1))
		r.site.Workloads = append(r.site.Workloads, view)
	}
}

// byLayout returns one cluster for each collector's folder, and one for each loose unit.
func (s *sorter) byLayout() []*cluster {
	var clusters []*cluster
	roots := map[string]*cluster{}
	at := func(root string) *cluster {
		if roots[root] == nil || root == "" {
			roots[root] = newCluster()
			roots[root].root = root
			clusters = append(clusters, roots[root])
		}
		return roots[root]
	}
	for _, f := range s.files {
		for i := 0; f.manifest != nil && i < len(f.manifest.Clusters); i++ {
			recorded := &f.manifest.Clusters[i]
			c := at("/" + f.path[:strings.LastIndexByte(f.path, '/')+1] + recorded.Folder)
			c.recorded, c.management = recorded, recorded.Folder == "management"
		}
	}
	for _, u := range s.units() {
		c := at(u.file.root)
		c.add(u)
		if u.file.own {
			c.management = path.Base(c.root) == "management"
		} else {
			c.management = c.management || u.ofManagement(s.kinds)
		}
	}
	return clusters
}

// sortByContent joins the clusters that share names, and returns those that nothing places yet, the richest first.
func (s *sorter) sortByContent(clusters []*cluster) (loose []*cluster) {
	var joined []*cluster
	holders := map[string]*cluster{}
	merged := map[*cluster]*cluster{}
	for _, c := range clusters {
		home := c
		for _, link := range sortedKeys(c.links) {
			other := holders[link]
			for merged[other] != nil {
				other = merged[other]
			}
			if other != nil && other != home && other.sameAs(home) {
				if len(other.units) < len(home.units) {
					other, home = home, other
				}
				other.absorb(home)
				merged[home], home = other, other
			}
			holders[link] = home
		}
		joined = append(joined, c)
	}
	for _, c := range joined {
		switch {
		case merged[c] != nil:
		case c.management:
			s.addManagement(c)
		case c.root != "":
			s.workloads = append(s.workloads, c)
		default:
			loose = append(loose, c)
		}
	}
	slices.SortStableFunc(loose, func(a, b *cluster) int { return cmp.Or(len(b.nodes)-len(a.nodes), len(b.links)-len(a.links)) })
	return loose
}

func (s *sorter) addManagement(c *cluster) {
	if s.management.root != "" && c.root != "" {
		s.warn("%s and %s are both management clusters, and were read as one; give one at a time if they are not", s.management.root[1:], c.root[1:])
	}
	s.management.absorb(c)
}
