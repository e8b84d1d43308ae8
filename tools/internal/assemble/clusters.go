package assemble

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/document"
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

// machineOwners maps the provider ID of each Machine, and the link of its Node, to its Cluster.
func (s *sorter) machineOwners() map[string]string {
	var view snapshot.Kube
	for _, shelf := range view.Shelves() {
		if shelf.Kind == snapshot.KindMachine && s.hasOtherClusters() {
			s.management.shelve(shelf, func(string, ...any) {})
		}
	}
	owners := map[string]string{}
	for _, machine := range view.Machines.Items {
		for _, key := range []string{machine.ProviderID, document.NodeLink(cmp.Or(machine.Node, machine.Name))} {
			if owner, taken := owners[key]; taken && owner != machine.ClusterKey() {
				owners[key] = ""
			} else if key != "" {
				owners[key] = machine.ClusterKey()
			}
		}
	}
	return owners
}

func (s *sorter) hasOtherClusters() bool { return len(s.units()) > len(s.management.units) }

// owner is the Cluster whose Machines the cluster's objects or logs name, if there is just one.
func (c *cluster) owner(machines map[string]string) string {
	owners := map[string]bool{}
	for link := range c.links {
		owners[machines[link]] = true
	}
	for _, u := range c.units {
		if u.log != nil && len(c.links) == 0 {
			for word := range u.log.mentions() {
				owners[machines[document.NodeLink(word)]] = true
			}
		}
	}
	if delete(owners, ""); len(owners) == 1 {
		return sortedKeys(owners)[0]
	}
	return ""
}

var (
	managementWord = regexp.MustCompile(`(?i)(^|[^a-z])(management|mgmt|supervisor)([^a-z]|$)`)
	workloadWord   = regexp.MustCompile(`(?i)(^|[^a-z])(workload|guest)([^a-z]|$)`)
)

func (s *sorter) sortByGuess(c *cluster, machines map[string]string) {
	if home := s.guessHome(c, machines); home != nil {
		home.absorb(c)
	} else if len(c.links) > 0 || len(s.workloads) == 0 || !c.empty() {
		s.workloads = append(s.workloads, c)
	}
}

func (c *cluster) empty() bool {
	return !slices.ContainsFunc(c.units, func(u *unit) bool { return u.log != nil || len(u.group.Objects) > 0 })
}

// guessHome returns nil if the units seem to be of a cluster that has not been seen yet.
func (s *sorter) guessHome(c *cluster, machines map[string]string) *cluster {
	first := c.units[0]
	name := first.file.path[s.shared:]
	if managementWord.MatchString(name) && !workloadWord.MatchString(name) && !c.conflictsWith(s.management) {
		return s.management
	}
	candidates := slices.Clone(s.workloads)
	if owner := c.owner(machines); owner != "" {
		if i := slices.IndexFunc(candidates, func(w *cluster) bool { return w.owner(machines) == owner }); i >= 0 {
			return candidates[i]
		}
		candidates = slices.DeleteFunc(candidates, func(w *cluster) bool { return len(w.nodes) > 0 || w.owner(machines) != "" })
	} else if len(s.management.nodes) > 0 && !workloadWord.MatchString(name) {
		candidates = append(candidates, s.management)
	}
	candidates = slices.DeleteFunc(candidates, c.conflictsWith)
	if first.log != nil {
		words := first.log.mentions()
		for _, candidate := range candidates {
			if slices.ContainsFunc(sortedKeys(candidate.nodes), func(node string) bool { return words[node] }) {
				return candidate
			}
		}
	}
	return s.nearest(first.file.path, candidates)
}

// conflictsWith reports that both have listed Nodes or volumes, and yet share none.
func (c *cluster) conflictsWith(other *cluster) bool {
	lists := func(c *cluster, kind snapshot.Kind) bool {
		return slices.ContainsFunc(c.units, func(u *unit) bool {
			return u.group.List && slices.ContainsFunc(u.group.Objects, func(object document.Object) bool { return object.Kind == kind })
		})
	}
	return slices.ContainsFunc([]snapshot.Kind{snapshot.KindNode, snapshot.KindPersistentVolume},
		func(kind snapshot.Kind) bool { return lists(c, kind) && lists(other, kind) })
}

// nearest returns the cluster that has a file with the most similar path. The first wins a tie.
func (s *sorter) nearest(file string, candidates []*cluster) *cluster {
	var best *cluster
	longest := -1
	for _, candidate := range candidates {
		for _, u := range candidate.units {
			// Only whole words count.
			common := file[:commonPrefix(file, u.file.path)]
			length := strings.LastIndexAny(common, "/-_. ") + 1
			if u.file.path == file {
				length = len(file)
			}
			if length > longest {
				best, longest = candidate, length
			}
		}
	}
	return best
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func sharedFolder(files []*file) int {
	shared := files[0].path
	for _, f := range files {
		shared = shared[:commonPrefix(shared, f.path)]
	}
	return strings.LastIndexByte(shared, '/') + 1
}

// nameOf prefers provider IDs, because the names of nodes can repeat across clusters.
func (s *sorter) nameOf(c *cluster, machines map[string]string, fallback string) string {
	name := ""
	if c.recorded != nil {
		name = c.recorded.Name
	}
	identified := false
	for _, node := range c.view.Nodes.Items {
		name, identified = cmp.Or(name, machines[node.ProviderID]), identified || node.ProviderID != ""
	}
	if name == "" && !identified {
		name = c.owner(machines)
	}
	if name == "" || slices.ContainsFunc(s.site.Workloads, func(w *snapshot.Kube) bool { return w.Name == name }) {
		return fallback
	}
	return name
}
