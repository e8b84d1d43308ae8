package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

type typeMeta struct{ APIVersion, Kind string }

func (t typeMeta) isList() bool { return strings.HasSuffix(t.Kind, "List") }

// identity is what places an object in a cluster and tells it from its copies.
type identity struct {
	typeMeta
	Metadata struct{ Name, Namespace, UID, ResourceVersion string }
}

type links struct {
	Spec struct {
		NodeName      string
		Source        struct{ PersistentVolumeName string }
		VsphereVolume struct{ VolumePath string }
	}
	Status struct{ VolumesAttached []struct{ Name string } }
}

// NodeLink is the link that a Node shares with whatever runs on it.
func NodeLink(name string) string { return "node " + name }

// list starts a group for a list of that type, and returns the type of its items that state none.
func (p *parser) list(list typeMeta) (Group, typeMeta) {
	group := Group{List: true}
	item := typeMeta{list.APIVersion, strings.TrimSuffix(list.Kind, "List")}
	if item.Kind != "" {
		group.Typed = true
		group.Kind, _ = p.kinds.of(item)
	} else if p.implied.BuiltIn() {
		item = typeMeta{strings.TrimPrefix(p.implied.Group+"/v1", "/"), p.implied.Name}
	}
	return group, item
}

func (t typeMeta) or(fallback typeMeta) typeMeta {
	if t.Kind == "" || t.APIVersion == "" && t.Kind == fallback.Kind {
		return fallback
	}
	return t
}

// wanted counts an object, and reports whether its kind is a known one.
func (p *parser) wanted(group *Group, t typeMeta, text string) bool {
	group.Size++
	kind, known := p.kinds.of(t)
	if known || t.Kind == "Event" || t.Kind == "Lease" {
		p.noteTimes(text, kind)
	}
	if !known {
		p.Others++
	}
	return known
}

func (p *parser) addJSON(group *Group, data []byte, line int, fallback typeMeta) {
	var stated typeMeta
	// What is not an object has no type, and counts among the other kinds.
	_ = json.Unmarshal(data, &stated)
	if t := stated.or(fallback); p.wanted(group, t, string(data)) {
		p.keep(group, t, data, line)
	}
}

func (p *parser) keep(group *Group, t typeMeta, data []byte, line int) {
	var id identity
	err := json.Unmarshal(data, &id)
	if err == nil && id.Metadata.Name == "" {
		err = errors.New("a " + t.Kind + " has no name")
	}
	if err != nil {
		group.Partial = true
		p.problem(line, err)
		return
	}
	kind, _ := p.kinds.of(t)
	version := t.APIVersion[strings.LastIndexByte(t.APIVersion, '/')+1:]
	ref := snapshot.Ref{Kind: kind, Version: version, Namespace: id.Metadata.Namespace, Name: id.Metadata.Name}
	group.Objects = append(group.Objects, Object{
		Ref: ref, Line: line, UID: id.Metadata.UID, ResourceVersion: id.Metadata.ResourceVersion, Links: linksOf(ref, data), JSON: data,
	})
}

func linksOf(ref snapshot.Ref, data []byte) []string {
	var found []string
	switch ref.Kind {
	case snapshot.KindNode:
		found = []string{NodeLink(ref.Name)}
	case snapshot.KindPersistentVolume:
		found = []string{"volume " + ref.Name}
	case snapshot.KindPod, snapshot.KindVolumeAttachment:
	default:
		return nil
	}
	var l links
	// A malformed object is reported when it is normalised.
	_ = json.Unmarshal(data, &l)
	if l.Spec.NodeName != "" {
		found = append(found, NodeLink(l.Spec.NodeName))
	}
	if name := l.Spec.Source.PersistentVolumeName; name != "" {
		found = append(found, "volume "+name)
	}
	if path := l.Spec.VsphereVolume.VolumePath; path != "" {
		found = append(found, "disk "+snapshot.DiskPath(path))
	}
	for _, volume := range l.Status.VolumesAttached {
		if path, ok := strings.CutPrefix(volume.Name, "kubernetes.io/vsphere-volume/"); ok {
			found = append(found, "disk "+snapshot.DiskPath(path))
		}
	}
	return found
}

// noteTimes searches the text, so that Events and Leases need no parsing. It takes only fields that record the past:
// a Pod's deletion time is a deadline.
func (p *parser) noteTimes(text string, kind snapshot.Kind) {
	fields := []string{"creationTimestamp", "lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastUpdated",
		"lastTimestamp", "eventTime", "lastObservedTime", "renewTime", "startedAt", " time", `"time`, "deletionTimestamp"}
	if kind == snapshot.KindPod {
		fields = fields[:len(fields)-1]
	}
	for _, field := range fields {
		for _, rest, ok := strings.Cut(text, field); ok; _, rest, ok = strings.Cut(rest, field) {
			value := strings.TrimLeft(rest, "\"': \n")
			value = value[:min(len(value), len(time.RFC3339Nano))]
			if end := strings.IndexAny(value, "\"', }\n"); end >= 0 {
				value = value[:end]
			}
			if at, err := time.Parse(time.RFC3339, value); err == nil && at.After(p.Newest) {
				p.Newest = at
			}
		}
	}
}

// Kinds are the kinds that a snapshot holds.
type Kinds []snapshot.Kind

func (k Kinds) of(t typeMeta) (snapshot.Kind, bool) {
	group := t.APIVersion[:max(strings.LastIndexByte(t.APIVersion, '/'), 0)]
	for _, kind := range k {
		if kind.Name == t.Kind && kind.Group == group && t.APIVersion != "" {
			return kind, true
		}
	}
	return snapshot.Kind{}, false
}

var shortNames = map[string]string{
	"no": "nodes", "po": "pods", "pv": "persistentvolumes", "pvs": "persistentvolumes", "pvc": "persistentvolumeclaims",
	"pvcs": "persistentvolumeclaims", "deploy": "deployments", "sts": "statefulsets", "ds": "daemonsets", "ev": "events",
	"cl": "clusters", "ma": "machines", "ms": "machinesets", "md": "machinedeployments", "mhc": "machinehealthchecks",
	"kcp": "kubeadmcontrolplanes", "vm": "virtualmachines", "vmi": "virtualmachineimages", "vmimage": "virtualmachineimages",
	"pdb": "poddisruptionbudgets", "pod-disruption-budgets": "poddisruptionbudgets",
	"cvmi": "clustervirtualmachineimages", "tkc": "tanzukubernetesclusters",
}

// Named finds a kind as kubectl would: by plural, singular or short name, with an optional version and group.
func (k Kinds) Named(word string) (snapshot.Kind, bool) {
	name, group, _ := strings.Cut(strings.ToLower(word), ".")
	name = cmp.Or(shortNames[name], name)
	version, afterVersion, _ := strings.Cut(group, ".")
	if len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9' {
		group = afterVersion
	}
	for _, kind := range k {
		if (name == kind.Resource || strings.EqualFold(name, kind.Name)) && (group == "" || group == kind.Group) {
			return kind, true
		}
	}
	return snapshot.Kind{}, false
}
