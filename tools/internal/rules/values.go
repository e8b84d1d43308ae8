package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/vrepro/vrepro/tools/internal/diagnose"
	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// list is a CEL list that may lack some of its items.
type list struct {
	traits.Lister
	items []ref.Val
	// missing is nil if it is complete.
	missing *types.Unknown
	byName  map[string][]ref.Val
	// byField has an index for each path that has been asked for.
	byField map[string]map[string][]ref.Val
}

func newList(items []ref.Val, missing *types.Unknown) *list {
	return &list{Lister: types.NewRefValList(types.DefaultTypeAdapter, items), items: items, missing: missing}
}

func missingFrom(value ref.Val) *types.Unknown {
	if l, ok := value.(*list); ok {
		return l.missing
	}
	return nil
}

func itemsOf(l traits.Lister) (items []ref.Val) {
	if own, ok := l.(*list); ok {
		return own.items
	}
	for i := l.Iterator(); i.HasNext() == types.True; {
		items = append(items, i.Next())
	}
	return items
}

func (l *list) named(name string) []ref.Val {
	if l.byName == nil {
		l.byName = map[string][]ref.Val{}
		for _, value := range l.items {
			if i, ok := value.(*item); ok {
				l.byName[i.name] = append(l.byName[i.name], i)
			}
		}
	}
	return l.byName[name]
}

// where returns the items that have the text at a dotted path, or in a list there.
func (l *list) where(path, text string) []ref.Val {
	if l.byField[path] == nil {
		index, steps := map[string][]ref.Val{}, strings.Split(path, ".")
		for _, value := range l.items {
			if i, ok := value.(*item); ok {
				for _, key := range keysOf(i.at(steps...)) {
					index[key] = append(index[key], i)
				}
			}
		}
		if l.byField == nil {
			l.byField = map[string]map[string][]ref.Val{}
		}
		l.byField[path] = index
	}
	return l.byField[path][text]
}

// keysOf takes an absent value as empty text. An unknown one goes under unknownKey.
func keysOf(value any) (keys []string) {
	if unknownIn(value) != nil {
		return []string{unknownKey}
	}
	switch value := value.(type) {
	case nil:
		return []string{""}
	case []string:
		keys = slices.Clone(value)
	case []any:
		for _, element := range value {
			keys = append(keys, fmt.Sprint(element))
		}
	default:
		return []string{fmt.Sprint(value)}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// unknownKey is not text that evidence can hold.
const unknownKey = "\x00"

// item is a CEL map that knows where it was read: an object, a condition, a log line, a VM or a task.
type item struct {
	// name is what a sentence calls it. title is how a finding lists it, if it can be listed.
	name, title string
	quote       func() diagnose.Quote
	// object, kube and site are set for an API object.
	object *snapshot.Raw
	kube   *snapshot.Kube
	site   *Site

	load func() map[string]any
	// fields hold an object's parts as JSON until each is first read.
	fields map[string]any
}

func (i *item) field(name string) (ref.Val, bool) {
	if i.fields == nil {
		i.fields = i.load()
	}
	value, ok := i.fields[name]
	if encoded, pending := value.(json.RawMessage); pending {
		var decoded any
		if err := kubejson.Unmarshal(encoded, &decoded); err != nil {
			return types.WrapErr(err), true
		}
		if value = decoded; bytes.Contains(encoded, []byte(redact.Mark)) {
			value = i.site.hide(i.object.Kind, name, decoded)
		}
		i.fields[name] = value
	}
	if !ok {
		return nil, false
	}
	return types.DefaultTypeAdapter.NativeToValue(value), true
}

func (i *item) whole() traits.Mapper {
	i.field("")
	for name := range i.fields {
		i.field(name)
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, i.fields)
}

// at returns the value at a path, or nil. Whatever lies below a hidden value is that value.
func (i *item) at(path ...string) any {
	i.field(path[0])
	var value any = i.fields
	for _, name := range path {
		if _, ok := value.(*hidden); ok {
			break
		}
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

func (i *item) text(path ...string) string {
	text, _ := i.at(path...).(string)
	return text
}

// textOrHidden is text for a rule, to which a redacted value is not empty.
func (i *item) textOrHidden(path ...string) any {
	if h, ok := i.at(path...).(*hidden); ok {
		return h
	}
	return i.text(path...)
}

// Find implements traits.Mapper, as do the methods after it.
func (i *item) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.(types.String)
	return i.field(string(name))
}

func (i *item) Contains(key ref.Val) ref.Val {
	_, found := i.Find(key)
	return types.Bool(found)
}

// Equal needs no decoding for two API objects.
func (i *item) Equal(other ref.Val) ref.Val {
	if o, ok := other.(*item); ok && i.object != nil {
		return types.Bool(i.object == o.object)
	}
	return i.whole().Equal(other)
}

func (i *item) Get(key ref.Val) ref.Val                     { return i.whole().Get(key) }
func (i *item) Iterator() traits.Iterator                   { return i.whole().Iterator() }
func (i *item) Size() ref.Val                               { return i.whole().Size() }
func (i *item) ConvertToNative(t reflect.Type) (any, error) { return i.whole().ConvertToNative(t) }
func (i *item) ConvertToType(t ref.Type) ref.Val            { return i.whole().ConvertToType(t) }
func (i *item) Type() ref.Type                              { return types.MapType }
func (i *item) Value() any                                  { return i.whole().Value() }

// The types whose fields are checked when a file is read. Their values are items.
var (
	conditionType = types.NewObjectType("Condition")
	lineType      = types.NewObjectType("LogLine")
	vmType        = types.NewObjectType("VM")
	taskType      = types.NewObjectType("Task")
)

func recordFields() map[string]map[string]*types.Type {
	text, texts, flag, at := types.StringType, types.NewListType(types.StringType), types.BoolType, types.TimestampType
	return map[string]map[string]*types.Type{
		conditionType.TypeName(): {"type": text, "status": text, "severity": text, "reason": text, "message": text, "lastTransitionTime": text},
		lineType.TypeName():      {"at": at, "cluster": text, "component": text, "container": text, "error": flag, "text": text},
		taskType.TypeName():      {"at": at, "method": text, "target": text, "fault": text, "message": text},
		vmType.TypeName(): {"name": text, "path": text, "uuid": text, "instanceUUID": text, "template": flag, "poweredOn": flag,
			"connectionState": text, "disks": texts, "diskIDs": texts, "snapshots": texts},
	}
}

// recordTypes tells CEL's checker of those types.
type recordTypes struct {
	types.Provider
	fields map[string]map[string]*types.Type
}

func (r recordTypes) FindStructType(name string) (*types.Type, bool) {
	if r.fields[name] == nil {
		return r.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (r recordTypes) FindStructFieldNames(name string) ([]string, bool) {
	if r.fields[name] == nil {
		return r.Provider.FindStructFieldNames(name)
	}
	return slices.Sorted(maps.Keys(r.fields[name])), true
}

func (r recordTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if r.fields[name] == nil {
		return r.Provider.FindStructFieldType(name, field)
	}
	return &types.FieldType{Type: r.fields[name][field]}, r.fields[name][field] != nil
}
