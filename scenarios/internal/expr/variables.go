package expr

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/vrepro/vrepro/internal/cellib"
	"github.com/vrepro/vrepro/internal/object"
	"github.com/vrepro/vrepro/internal/sim"
	worldfacts "github.com/vrepro/vrepro/internal/sim/facts"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// fact is a variable that is not a list of Kubernetes objects.
type fact struct {
	// celType is nil if the library declares it.
	celType *cel.Type
	// record is the struct that it lists, if it lists one.
	record reflect.Type
	value  func(*view) any
}

func facts() map[string]fact {
	return map[string]fact{
		"now":                      {value: func(v *view) any { return v.Now() }},
		"logs":                     {record: reflect.TypeFor[cellib.Line](), value: func(v *view) any { return v.logs() }},
		"vcenter.vms":              {record: reflect.TypeFor[cellib.VM](), value: func(v *view) any { return v.vms() }},
		"vcenter.templates":        {record: reflect.TypeFor[cellib.VM](), value: func(v *view) any { return v.vms().Where("template", "true") }},
		"vcenter.tasks":            {record: reflect.TypeFor[cellib.Task](), value: func(v *view) any { return cellib.ListOf(v.vcenter().Tasks, taskItem) }},
		"vcenter.sessions":         {value: func(v *view) any { return v.world.VCenter().Sessions() }},
		"vcenter.thumbprint":       {value: func(v *view) any { return v.world.VCenter().Thumbprint() }},
		"vcenter.thumbprintSHA256": {value: func(v *view) any { return v.world.VCenter().ThumbprintSHA256() }},

		// No evidence shows the rest.
		"healthy":                 {celType: cel.BoolType, value: func(v *view) any { return len(v.world.Problems()) == 0 }},
		"lastChange":              {celType: cel.TimestampType, value: lastChange},
		"factCounts":              {celType: cel.MapType(cel.StringType, cel.IntType), value: func(v *view) any { return map[string]int(worldfacts.Of(v.world)) }},
		"etcdMembers":             records(func(v *view) []sim.EtcdMember { return v.world.EtcdMembers() }),
		"vcenter.calls":           records(func(v *view) []sim.Call { return v.world.VCenter().Calls() }),
		"vcenter.hosts":           records(func(v *view) []sim.Host { return v.vcenter().Hosts }),
		"vcenter.firstClassDisks": records(func(v *view) []sim.FirstClassDisk { return v.vcenter().FirstClassDisks }),
		"vcenter.datastore":       {celType: cel.StringType, value: firstDatastoreState},
		"vcenter.datastores":      records(func(v *view) []sim.Datastore { return v.vcenter().Datastores }),
		"vcenter.disks":           {celType: cel.ListType(cel.StringType), value: func(v *view) any { return v.vcenter().Disks }},
		"vcenter.sessionsOf":      {celType: cel.MapType(cel.StringType, cel.IntType), value: sessionsByClient},
		"vcenter.password":        {celType: cel.StringType, value: func(v *view) any { return v.world.VCenter().Password() }},
		"vcenter.accountLocked":   {celType: cel.BoolType, value: func(v *view) any { return v.world.VCenter().Locked() }},
	}
}

// records is a list of the simulator's own structs, whose fields go by their JSON names.
func records[T any](value func(*view) []T) fact {
	record := reflect.TypeFor[T]()
	return fact{celType: cel.ListType(cel.ObjectType(record.String())), record: record, value: func(v *view) any { return value(v) }}
}

func nativeTypes() cel.EnvOption {
	arguments := []any{ext.ParseStructTag("json")}
	for fact := range maps.Values(facts()) {
		if fact.record != nil && fact.celType != nil {
			arguments = append(arguments, fact.record)
		}
	}
	return ext.NativeTypes(arguments...)
}

func worldVariables() map[string]*cel.Type {
	variables := cellib.Variables(resources()...)
	for name, fact := range facts() {
		if fact.celType != nil {
			variables[name] = fact.celType
		}
	}
	for _, resource := range resources() {
		variables["created."+resource] = cellib.ObjectsType()
	}
	return variables
}

func (v *view) vms() *cellib.List {
	ids := map[string]string{}
	for _, disk := range v.vcenter().FirstClassDisks {
		ids[disk.Path] = disk.ID
	}
	return cellib.ListOf(v.vcenter().VMs, func(vm sim.VM) *cellib.Item {
		return cellib.VM{
			Name: vm.Name, Path: inventory.VMFolder + "/" + vm.Name, UUID: vm.UUID, InstanceUUID: vm.InstanceUUID, Template: vm.Template, PoweredOn: vm.PoweredOn,
			Connection: vm.Connection, ConnectionState: vm.Connection, Disks: vm.Disks,
			DiskIDs:   slices.DeleteFunc(each(vm.Disks, func(path string) string { return ids[path] }), func(id string) bool { return id == "" }),
			Snapshots: each(vm.Snapshots, func(s sim.Snapshot) cellib.Snapshot { return cellib.Snapshot(s) }),
			Host:      vm.Host, Boots: vm.Boots, Address: vm.Address, MACs: vm.MACs, RootDisk: vm.RootDisk,
			Datastore: cmp.Or(vm.Datastore, sim.FirstDatastore), ExtraConfig: vm.ExtraConfig, DiskUUIDEnabled: vm.EnablesDiskUUIDs(),
		}.Item(object.Origin{})
	})
}

func firstDatastoreState(v *view) any {
	stores := v.vcenter().Datastores
	return stores[slices.IndexFunc(stores, func(store sim.Datastore) bool { return store.Name == sim.FirstDatastore })].State
}

func taskItem(t sim.Task) *cellib.Item {
	task := cellib.Task{At: t.At, Client: t.Client, Method: t.Method, Target: t.Target, Fault: t.Fault, Message: t.Message}
	for _, detail := range t.Details {
		task.Details = append(task.Details, cellib.Detail(detail))
	}
	return task.Item()
}

// logs converts each line once, since a log only grows.
func (v *view) logs() *cellib.List {
	for _, l := range Logs(v.world)[len(v.lines):] {
		line := cellib.Line{At: l.At, Cluster: l.Cluster, Component: l.Component, Release: l.Release, Pod: l.Pod,
			Container: l.Container, Caller: l.Caller, Error: l.Error, Text: l.Text}
		v.lines = append(v.lines, line.Item(len(v.lines), l.Component, object.Origin{}))
	}
	return cellib.NewList(slices.Clip(v.lines), nil)
}

func sessionsByClient(v *view) any {
	counts := map[string]int{sim.Operator: v.world.VCenter().SessionsOf(sim.Operator)}
	for _, component := range sim.Components(v.world.Shape().Flavour) {
		counts[component.Name] = v.world.VCenter().SessionsOf(component.Name)
	}
	return counts
}

// lastChange is the time of the latest vCenter task, or write of anything but an Event.
func lastChange(v *view) any {
	for _, event := range slices.Backward(v.world.Timeline()) {
		if event.Verb == "task" || (event.Before != nil || event.After != nil) && event.Kind != "Event" {
			return event.At
		}
	}
	return v.world.Started()
}
