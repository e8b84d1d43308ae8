package cellib

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/vrepro/vrepro/internal/object"
)

// A record is a struct whose fields, by their JSON names, are checked when an expression is compiled. Its value is an Item.

// Condition is a status condition.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Severity           string `json:"severity"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

// conditionItem has no quote for the zero condition, which stands for an absent one.
func conditionItem(owner *Item, c object.Condition) *Item {
	item := &Item{Name: c.Type, Load: func() map[string]any {
		return owner.hideUnshown(map[string]any{"type": c.Type, "status": c.Status, "severity": c.Severity, "reason": c.Reason,
			"message": owner.Hide("status.conditions.message", c.Message), "lastTransitionTime": Timestamp(c.Since)})
	}}
	if c.Type != "" {
		item.Quote = func() Quote {
			return Quote{Source: owner.Title, Text: c.String(), Origin: owner.Object.Origin}
		}
	}
	return item
}

// Line is a line of a log, or of pasted text.
type Line struct {
	At        time.Time `json:"at"`
	Cluster   string    `json:"cluster"`
	Component string    `json:"component"`
	Release   string    `json:"release"`
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Caller    string    `json:"caller"`
	Error     bool      `json:"error"`
	Text      string    `json:"text"`
	// Rest is what follows a phrase that was searched for.
	Rest string `json:"rest"`
}

// Item returns the line, which has that place among the others, and was read from the source.
func (l Line) Item(position int, source string, origin object.Origin) *Item {
	item := NewRecord(l.Text, l)
	item.At, item.Position = l.At, position
	item.Quote = func() Quote { return Quote{Source: source, Text: item.Name, Origin: origin} }
	return item
}

// VM is a virtual machine or a template in vCenter.
type VM struct {
	Name         string `json:"name"`
	Path         string `json:"path"`
	UUID         string `json:"uuid"`
	InstanceUUID string `json:"instanceUUID"`
	Template     bool   `json:"template"`
	PoweredOn    bool   `json:"poweredOn"`
	// Connection and ConnectionState are the same.
	Connection      string     `json:"connection"`
	ConnectionState string     `json:"connectionState"`
	Disks           []string   `json:"disks"`
	DiskIDs         []string   `json:"diskIDs"`
	Snapshots       []Snapshot `json:"snapshots"`
	DiskUUIDEnabled bool       `json:"diskUUIDEnabled"`

	// Only a world knows the rest.
	Host        string            `json:"host"`
	Boots       int               `json:"boots"`
	Address     string            `json:"address"`
	MACs        []string          `json:"macs"`
	RootDisk    string            `json:"rootDisk"`
	Datastore   string            `json:"datastore"`
	ExtraConfig map[string]string `json:"extraConfig"`
}

// Snapshot is a VM's snapshot, and the disks that it pins.
type Snapshot struct {
	Name  string   `json:"name"`
	Disks []string `json:"disks"`
}

// Item returns the VM, which was read at the origin.
func (vm VM) Item(origin object.Origin) *Item {
	item, state := NewRecord(vm.Name, vm), "is powered off"
	if vm.PoweredOn {
		state = "is powered on"
	}
	item.Title = "VM " + vm.Name
	item.Quote = func() Quote { return Quote{Source: item.Title, Text: state, Origin: origin} }
	return item
}

// Task is a vCenter task.
type Task struct {
	At      time.Time `json:"at"`
	Client  string    `json:"client"`
	Method  string    `json:"method"`
	Target  string    `json:"target"`
	Fault   string    `json:"fault"`
	Message string    `json:"message"`
	Details []Detail  `json:"details"`
}

// Detail is one of a fault's keyed messages.
type Detail struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

// Item returns the task.
func (t Task) Item() *Item {
	item := NewRecord(t.Method, t)
	item.Quote = func() Quote {
		return Quote{Source: "vCenter's tasks", Text: fmt.Sprintf("%s on %s: %s", t.Method, t.Target, cmp.Or(t.Message, "no error"))}
	}
	return item
}

// NewRecord returns the value of a record.
func NewRecord(name string, record any) *Item {
	return &Item{Name: name, Load: func() map[string]any { return fieldsOf(reflect.ValueOf(record)) }}
}

func fieldsOf(record reflect.Value) map[string]any {
	fields := make(map[string]any, record.NumField())
	for field, value := range record.Fields() {
		name := field.Tag.Get("json")
		fields[name] = value.Interface()
		if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
			elements := []any{}
			for _, element := range value.Seq2() {
				elements = append(elements, fieldsOf(element))
			}
			fields[name] = elements
		}
	}
	return fields
}

// TypeOf returns the CEL type of a record, a plain value or a list of either.
func TypeOf[T any]() *cel.Type { return typeOf(reflect.TypeFor[T](), true) }

// typeOf leaves a struct within a record untyped.
func typeOf(t reflect.Type, outermost bool) *cel.Type {
	plain := map[reflect.Type]*cel.Type{
		reflect.TypeFor[string](): cel.StringType, reflect.TypeFor[bool](): cel.BoolType, reflect.TypeFor[int](): cel.IntType,
		reflect.TypeFor[time.Time](): cel.TimestampType, reflect.TypeFor[time.Duration](): cel.DurationType,
	}
	switch {
	case plain[t] != nil:
		return plain[t]
	case t.Kind() == reflect.Slice:
		return cel.ListType(typeOf(t.Elem(), outermost))
	case t.Kind() == reflect.Struct && outermost:
		return cel.ObjectType(t.Name())
	}
	return cel.DynType
}

func fieldTypes(record any) map[string]*cel.Type {
	fields := map[string]*cel.Type{}
	for field := range reflect.TypeOf(record).Fields() {
		fields[field.Tag.Get("json")] = typeOf(field.Type, false)
	}
	return fields
}

func ownRecords() []any { return []any{Condition{}, Line{}, VM{}, Task{}, Pool{}} }

func fieldNames() (names []string) {
	for _, record := range ownRecords() {
		names = slices.AppendSeq(names, maps.Keys(fieldTypes(record)))
	}
	return names
}

// recordTypes tells CEL's checker of the records.
type recordTypes struct {
	types.Provider
	fields map[string]map[string]*cel.Type
}

func declareRecords(env *cel.Env, records []any) cel.EnvOption {
	provider := recordTypes{env.CELTypeProvider(), map[string]map[string]*cel.Type{}}
	for _, record := range append(ownRecords(), records...) {
		provider.fields[reflect.TypeOf(record).Name()] = fieldTypes(record)
	}
	return cel.CustomTypeProvider(provider)
}

func (r recordTypes) FindStructType(name string) (*types.Type, bool) {
	if r.fields[name] == nil {
		return r.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (r recordTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if r.fields[name] == nil {
		return r.Provider.FindStructFieldType(name, field)
	}
	return &types.FieldType{Type: r.fields[name][field]}, r.fields[name][field] != nil
}
