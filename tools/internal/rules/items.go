package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

func (s *Site) objectItem(kube *snapshot.Kube, object *snapshot.Raw) *item {
	i := &item{name: object.Name, title: object.String(), object: object, kube: kube, site: s}
	i.load = func() map[string]any {
		var parts map[string]json.RawMessage
		// The snapshot has already decoded it once.
		_ = json.Unmarshal(object.JSON, &parts)
		// The items of a typed list do not state their type.
		fields := map[string]any{"kind": object.Kind.Name, "apiVersion": strings.TrimPrefix(object.Kind.Group+"/"+object.Version, "/")}
		for name, part := range parts {
			if string(part) != "null" {
				fields[name] = part
			}
		}
		return fields
	}
	i.quote = func() diagnose.Quote {
		return diagnose.Quote{Source: object.String(), Text: describeObject(i), Origin: object.Origin}
	}
	return i
}

func describeObject(i *item) string {
	o := i.object
	if o.Kind == snapshot.KindEvent {
		return i.text("reason") + ": " + i.text("message")
	}
	if at := slices.IndexFunc(o.Conditions, func(c snapshot.Condition) bool { return c.Status != "True" && c.Message != "" }); at >= 0 {
		return describeCondition(o.Conditions[at])
	}
	if o.Deleting() {
		return "is being deleted, since " + timestamp(o.Deleted)
	}
	return "exists"
}

func describeCondition(c snapshot.Condition) string {
	text := c.Type + "=" + c.Status
	if c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	if c.Message != "" {
		text += ": " + c.Message
	}
	return text
}

// conditionItem cannot be quoted if the condition is the zero one, which stands for an absent one.
func (s *Site) conditionItem(owner *snapshot.Raw, c snapshot.Condition) *item {
	i := &item{name: c.Type, load: func() map[string]any {
		return map[string]any{"type": c.Type, "status": c.Status, "severity": c.Severity, "reason": c.Reason,
			"message": s.hide(owner.Kind, "status.conditions.message", c.Message), "lastTransitionTime": timestamp(c.Since)}
	}}
	if c.Type != "" {
		i.quote = func() diagnose.Quote {
			return diagnose.Quote{Source: owner.String(), Text: describeCondition(c), Origin: owner.Origin}
		}
	}
	return i
}

func (s *Site) lineItem(kube *snapshot.Kube, component string, line *snapshot.Line) *item {
	return &item{
		name: line.Text,
		load: func() map[string]any {
			// A line without a time may be recent.
			return map[string]any{"at": cmp.Or(line.At, s.Now), "cluster": kube.Name, "component": component,
				"container": line.Container, "error": line.Error, "text": line.Text}
		},
		quote: func() diagnose.Quote { return quoteLine(*line) },
	}
}

func quoteLine(line snapshot.Line) diagnose.Quote {
	return diagnose.Quote{Source: cmp.Or(line.Source, "text"), Text: line.Text, Origin: line.Origin}
}

func (s *Site) vmItem(vm snapshot.VM, template bool) *item {
	i := &item{name: vm.Name, title: "VM " + vm.Name}
	i.load = func() map[string]any {
		disks, ids := []string{}, []string{}
		for _, disk := range vm.Disks {
			if disks = append(disks, disk.Path); disk.ID != "" {
				ids = append(ids, disk.ID)
			}
		}
		fields := map[string]any{"name": vm.Name, "path": vm.Path, "uuid": vm.UUID, "instanceUUID": vm.InstanceUUID, "template": template,
			"poweredOn": !vm.PoweredOff, "connectionState": vm.ConnectionState, "disks": disks, "diskIDs": ids, "snapshots": append([]string{}, vm.Snapshots...)}
		for name, known := range map[string]bool{"connectionState": vm.ConnectionState != "", "snapshots": vm.SnapshotsKnown} {
			if !known {
				fields[name] = s.unknown(diagnose.VCenterGap("the snapshots and connection state of vCenter's virtual machines", ""))
			}
		}
		return fields
	}
	i.quote = func() diagnose.Quote {
		text := "is powered on"
		if vm.PoweredOff {
			text = "is powered off"
		}
		return diagnose.Quote{Source: i.title, Text: text, Origin: vm.Origin}
	}
	return i
}

func taskItem(task snapshot.Task) *item {
	return &item{
		name: task.Operation,
		load: func() map[string]any {
			return map[string]any{"at": task.At, "method": task.Operation, "target": task.Entity, "fault": task.Fault, "message": task.Error}
		},
		quote: func() diagnose.Quote {
			return diagnose.Quote{Source: "vCenter's tasks", Text: fmt.Sprintf("%s on %s: %s", task.Operation, task.Entity, cmp.Or(task.Error, "no error"))}
		},
	}
}
