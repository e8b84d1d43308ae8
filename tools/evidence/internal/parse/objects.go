package parse

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/tools/internal/bundle"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

type typeMeta struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
}

func (t typeMeta) isList() bool { return strings.HasSuffix(t.Kind, "List") }

func (t typeMeta) or(fallback typeMeta) typeMeta {
	if t.Kind == "" || t.APIVersion == "" && t.Kind == fallback.Kind {
		return fallback
	}
	return t
}

// envelope holds the fields that tell one sort of document from another.
type envelope struct {
	typeMeta `yaml:",inline"`
	Metadata *struct{ Continue string }
	Items    value
	// Only govc and vrepro write these, in JSON.
	VirtualMachines, ChangeSet, FormatVersion value `yaml:"-"`
}

// addDocument reports whether the document is evidence.
func (s *scanner) addDocument(document value) bool {
	if document.isArray() {
		items := document.items(document)
		if len(items) > 0 && peek[envelope](items[0]).Metadata == nil {
			return s.addLibraries(document)
		}
		s.addList(typeMeta{}, items, false)
		return true
	}
	switch e := peek[envelope](document); {
	case e.Kind == bundle.Kind && e.FormatVersion.present():
		var err error
		if s.Manifest, err = bundle.ReadManifest(document.json, s.Path); err != nil {
			s.problem(document.line, err)
		}
	case e.isList() || e.Kind == "" && e.Items.present() && (e.APIVersion != "" || e.Metadata != nil):
		s.addList(e.typeMeta, document.items(e.Items), e.Metadata != nil && e.Metadata.Continue != "")
	case e.Kind != "" && (e.APIVersion != "" && e.Metadata != nil || confidential(e.Kind)):
		var group Group
		s.addItem(&group, document, typeMeta{})
		s.addGroup(group)
	case e.VirtualMachines.present():
		s.addVMs(document.items(e.VirtualMachines))
	case e.ChangeSet.present():
		return s.addCollected(document)
	default:
		return false
	}
	return true
}

// confidential kinds are dropped even if they are malformed. Config is a kubeconfig.
func confidential(kind string) bool { return kind == "Secret" || kind == "Config" }

func (s *scanner) addList(t typeMeta, items []value, continued bool) {
	group, implied := s.list(t)
	group.Partial = continued
	for _, item := range items {
		s.addItem(&group, item, implied)
	}
	s.addGroup(group)
}

// list starts a group for a list of that type, and returns the type of its items that state none.
func (s *scanner) list(list typeMeta) (Group, typeMeta) {
	item := typeMeta{list.APIVersion, strings.TrimSuffix(list.Kind, "List")}
	group := Group{List: true, typed: item.Kind != ""}
	if kind, known := s.kinds.of(item); known {
		group.Kinds = []snapshot.Kind{kind}
	} else if !group.typed && s.Kind.BuiltIn() {
		item = typeMeta{strings.TrimPrefix(s.Kind.Group+"/v1", "/"), s.Kind.Name}
	}
	return group, item
}

func (s *scanner) addItem(group *Group, item value, implied typeMeta) {
	if t := peek[typeMeta](item).or(implied); s.wanted(group, t) {
		s.addObject(group, t, item)
	}
}

// wanted counts an object, and reports whether to decode it. Any Event or Lease tells the time.
func (s *scanner) wanted(group *Group, t typeMeta) bool {
	group.Size++
	_, known := s.kinds.of(t)
	if meant, mistyped := s.kinds.meantBy(t); mistyped {
		group.Partial = true
		s.Problems = append(s.Problems, fmt.Sprintf("there is no kind %q in %s; write %q", t.Kind, t.APIVersion, meant.Name))
	}
	return known || t.Kind == "Event" || t.Kind == "Lease"
}

func (s *scanner) addObject(group *Group, t typeMeta, manifest value) {
	fields, err := manifest.decode()
	kind, known := s.kinds.of(t)
	if s.noteTimes(kind, "", fields); !known {
		return
	}
	var o snapshot.Raw
	if _, version := object.SplitAPIVersion(t.APIVersion); err == nil {
		o, err = snapshot.NewObject(s.keep, kind, version, fields)
	}
	if err == nil && o.Name == "" {
		err = errors.New("a " + t.Kind + " has no name")
	}
	if err != nil {
		group.Partial = true
		s.problem(manifest.line, err)
		return
	}
	o.Origin = snapshot.Origin{File: s.Path, Line: manifest.line, Bundle: s.Bundle}
	group.Objects, group.Names = append(group.Objects, o), append(group.Names, namesOf(o, fields)...)
}

// NodeName is how Group.Names has a node.
func NodeName(name string) string { return "node " + name }

// namesOf reads a Pod's fields from those given, so that thousands of Pods need not be decoded again.
func namesOf(o snapshot.Raw, fields object.Fields) (names []string) {
	add := func(prefix string, values ...string) {
		for _, value := range values {
			if value != "" {
				names = append(names, prefix+value)
			}
		}
	}
	add("uid ", o.UID)
	switch o.Kind {
	case snapshot.KindNode:
		add(NodeName(""), o.Name)
		add("disk ", snapshot.AttachedDisks(o)...)
	case snapshot.KindPersistentVolume:
		add("volume ", o.Name)
		add("disk ", snapshot.VolumeHandle(o))
	case snapshot.KindPod, snapshot.KindVolumeAttachment:
		add(NodeName(""), fields.Text("spec", "nodeName"))
		add("volume ", fields.Text("spec", "source", "persistentVolumeName"))
	}
	return names
}

// noteTimes raises Newest to the times in a decoded field.
func (f *File) noteTimes(kind snapshot.Kind, name string, field any) {
	var at time.Time
	switch field := field.(type) {
	case map[string]any:
		for name, inner := range field {
			f.noteTimes(kind, name, inner)
		}
	case []any:
		for _, item := range field {
			f.noteTimes(kind, name, item)
		}
	case string:
		if recordsThePast(kind, name) {
			at, _ = time.Parse(time.RFC3339, field)
		}
	case time.Time:
		at = field
	}
	if at.After(f.Newest) && recordsThePast(kind, name) {
		f.Newest = at
	}
}

func recordsThePast(kind snapshot.Kind, field string) bool {
	switch field {
	case "creationTimestamp", "lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastUpdated",
		"lastTimestamp", "eventTime", "lastObservedTime", "renewTime", "startedAt", "time":
		return true
	}
	// A Pod's is a deadline.
	return field == "deletionTimestamp" && kind != snapshot.KindPod
}
