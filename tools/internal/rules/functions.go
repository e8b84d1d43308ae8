package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vrepro/vrepro/tools/internal/redact"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// function is called with the evaluation, which CEL's own bindings have no way to pass.
type function struct {
	member     bool
	signatures [][]*cel.Type
	result     *cel.Type
	// tolerant means that its first operand may be a partial list, and curious that it may be unknown too.
	tolerant, curious bool
	call              func(*evaluation, []ref.Val) any
}

func (f function) declaration(name string) cel.EnvOption {
	overload := cel.Overload
	if f.member {
		overload = cel.MemberOverload
	}
	var options []cel.FunctionOpt
	for i, signature := range f.signatures {
		options = append(options, overload(fmt.Sprintf("rules_%s_%d", name, i), signature, f.result))
	}
	return cel.Function(name, options...)
}

func (f function) bind(planned node) node {
	call := planned.(interpreter.InterpretableCall)
	operands := call.Args()
	signature := f.signatures[slices.IndexFunc(f.signatures, func(s []*cel.Type) bool { return len(s) == len(operands) })]
	return step{planned.ID(), func(fr frame) ref.Val {
		values := make([]ref.Val, len(operands))
		for i, operand := range operands {
			values[i] = operand.Exec(fr)
			if types.IsError(values[i]) || types.IsUnknown(values[i]) && !f.curious {
				return values[i]
			}
			if _, isText := values[i].(types.String); signature[i] == cel.StringType && !isText {
				return types.NewErr("%s() takes a string, not %s", call.Function(), values[i].Type().TypeName())
			}
		}
		return types.DefaultTypeAdapter.NativeToValue(f.call(evaluationOf(fr), values))
	}}
}

func text(value ref.Val) string {
	s, _ := value.(types.String)
	return string(s)
}

func optionalText(values []ref.Val, i int) string {
	if i < len(values) {
		return text(values[i])
	}
	return ""
}

// objectCall is a call of a method of an API object.
type objectCall struct {
	*evaluation
	*item
	argument ref.Val
}

func method(result *cel.Type, call func(objectCall) any, parameters ...*cel.Type) function {
	return function{member: true, signatures: [][]*cel.Type{append([]*cel.Type{cel.DynType}, parameters...)}, result: result,
		call: func(e *evaluation, values []ref.Val) any {
			o, ok := values[0].(*item)
			if !ok || o.object == nil {
				return types.NewErr("this %s is not a Kubernetes object", values[0].Type().TypeName())
			}
			return call(objectCall{e, o, values[len(values)-1]})
		}}
}

// firstCondition returns the zero condition if none matches.
func firstCondition(match func(c snapshot.Condition, argument string) bool) function {
	return method(conditionType, func(c objectCall) any {
		found, _ := snapshot.List[snapshot.Condition]{Items: c.object.Conditions}.Find(func(candidate snapshot.Condition) bool {
			return match(candidate, text(c.argument))
		})
		return c.site.conditionItem(c.object, found)
	}, cel.StringType)
}

func logOf(workload bool) function {
	return function{signatures: [][]*cel.Type{{cel.StringType}, {cel.StringType, cel.StringType}}, result: cel.ListType(lineType),
		call: func(e *evaluation, values []ref.Val) any {
			before := len(e.site.lines)
			lines := e.read(e.scope, source{name: text(values[0]), workload: workload, log: true, text: optionalText(values, 1)})
			// A new search reads the whole log.
			e.spend((len(e.site.lines) - before) * snapshot.TailLines / 16)
			return lines
		}}
}

func functions() map[string]function {
	str, dyn, items := cel.StringType, cel.DynType, cel.ListType(cel.TypeParamType("T"))
	return map[string]function{
		"name":        method(str, func(c objectCall) any { return c.object.Name }),
		"namespace":   method(str, func(c objectCall) any { return c.object.Namespace }),
		"cluster":     method(str, func(c objectCall) any { return clusterOf(c.object) }),
		"label":       method(str, func(c objectCall) any { return c.textOrHidden("metadata", "labels", text(c.argument)) }, str),
		"annotation":  method(str, func(c objectCall) any { return c.textOrHidden("metadata", "annotations", text(c.argument)) }, str),
		"owner":       method(str, func(c objectCall) any { return c.object.Owner(snapshot.Kind{Name: text(c.argument)}) }, str),
		"deleting":    method(cel.BoolType, func(c objectCall) any { return c.object.Deleting() }),
		"age":         method(cel.DurationType, func(c objectCall) any { return c.since(c.object.Created) }),
		"deletingFor": method(cel.DurationType, func(c objectCall) any { return c.since(c.object.Deleted) }),
		"condition":   firstCondition(func(c snapshot.Condition, name string) bool { return c.Type == name }),
		"because":     firstCondition(func(c snapshot.Condition, reason string) bool { return c.Reason == reason }),
		"saying":      method(conditionType, objectCall.saying, str),
		"says":        method(cel.BoolType, objectCall.says, str),
		"conditions":  method(cel.ListType(conditionType), objectCall.conditions),
		"failure":     method(str, objectCall.failure),
		"paused":      method(cel.BoolType, objectCall.paused),
		"events":      method(objectsType(), func(c objectCall) any { return c.site.eventsAbout(c.item) }),
		"selectedBy":  method(cel.BoolType, objectCall.selectedBy, dyn),
		"disk":        method(str, objectCall.disk),
		"diskExists":  method(cel.BoolType, func(c objectCall) any { return c.site.diskExists(c.volume()) }),

		"log":          logOf(false),
		"workload.log": logOf(true),
		"named":        {member: true, tolerant: true, signatures: [][]*cel.Type{{items, str}, {items, str, str}}, result: items, call: named},
		"where":        {member: true, tolerant: true, signatures: [][]*cel.Type{{items, str, str}}, result: items, call: where},
		"since":        {signatures: [][]*cel.Type{{dyn}}, result: cel.DurationType, call: since},
		"objects":      {signatures: [][]*cel.Type{{str, str}}, result: objectsType(), call: objectsOf},
		"diskPath": {signatures: [][]*cel.Type{{str}}, result: str,
			call: func(_ *evaluation, values []ref.Val) any { return snapshot.DiskPath(text(values[0])) }},
		"collected": {tolerant: true, curious: true, signatures: [][]*cel.Type{{dyn}}, result: cel.BoolType,
			call: func(_ *evaluation, values []ref.Val) any {
				return !types.IsUnknown(values[0]) && missingFrom(values[0]) == nil
			}},
	}
}

func (e *evaluation) since(at time.Time) time.Duration {
	if at.IsZero() {
		return 0
	}
	return max(0, e.now.Sub(at))
}

func since(e *evaluation, values []ref.Val) any {
	switch value := values[0].(type) {
	case types.Timestamp:
		return e.since(value.Time)
	case types.Null:
		return time.Duration(0)
	case types.String:
		if at, err := time.Parse(time.RFC3339, string(value)); err == nil || value == "" {
			return e.since(at)
		}
	}
	return types.NewErr("since() takes a time, not %.40q", words(values[0]))
}

// indexable returns nil if the value is not a list.
func (e *evaluation) indexable(value ref.Val) *list {
	all, indexed := value.(*list)
	if other, ok := value.(traits.Lister); ok && !indexed {
		all = newList(itemsOf(other), nil)
		e.spend(len(all.items))
	}
	return all
}

func where(e *evaluation, values []ref.Val) any {
	all, path := e.indexable(values[0]), text(values[1])
	if all == nil {
		return types.NewErr("where() is for lists, not %s", values[0].Type().TypeName())
	}
	missing := all.missing
	if unknown := all.where(path, unknownKey); len(unknown) > 0 {
		missing = types.MergeUnknowns(missing, unknownIn(unknown[0].(*item).at(strings.Split(path, ".")...)))
	}
	return newList(all.where(path, text(values[2])), missing)
}

func named(e *evaluation, values []ref.Val) any {
	all := e.indexable(values[0])
	if all == nil {
		return types.NewErr("named() is for lists, not %s", values[0].Type().TypeName())
	}
	matches := all.named(text(values[len(values)-1]))
	if len(values) > 2 {
		matches = slices.DeleteFunc(slices.Clone(matches), func(match ref.Val) bool {
			object := match.(*item).object
			return object == nil || object.Namespace != text(values[1])
		})
	}
	if len(matches) > 0 {
		return newList(matches, nil)
	}
	return newList(nil, all.missing)
}

func objectsOf(e *evaluation, values []ref.Val) any {
	cluster, kube := text(values[0]), &e.site.Management
	if other := e.site.scopes[cluster]; other != nil {
		kube = other.workload
	} else if cluster == "workload" {
		kube = e.scope.workload
	} else if cluster != "management" {
		kube = &snapshot.Kube{Name: cluster}
	}
	return e.site.objects(kube, e.kinds[text(values[1])], "")
}

// saying is unknown if no condition has the text, and one's whole message was redacted.
func (c objectCall) saying() any {
	conditions := snapshot.List[snapshot.Condition]{Items: c.object.Conditions}
	found, ok := conditions.Find(func(candidate snapshot.Condition) bool { return strings.Contains(candidate.Message, text(c.argument)) })
	if !ok && slices.ContainsFunc(conditions.Items, func(candidate snapshot.Condition) bool { return candidate.Message == redact.Mark }) {
		return c.site.redacted(c.object.Kind, "status.conditions.message")
	}
	return c.site.conditionItem(c.object, found)
}

func (c objectCall) says() any {
	if unknown, ok := c.saying().(*types.Unknown); ok {
		return unknown
	}
	return slices.ContainsFunc(c.object.Conditions, func(candidate snapshot.Condition) bool { return strings.Contains(candidate.Message, text(c.argument)) })
}

func (c objectCall) conditions() any {
	var all []ref.Val
	for _, condition := range c.object.Conditions {
		all = append(all, c.site.conditionItem(c.object, condition))
	}
	return newList(all, nil)
}

func (c objectCall) failure() any {
	if current := c.textOrHidden("status", "failureMessage"); current != "" {
		return current
	}
	return c.textOrHidden("status", "deprecated", "v1beta1", "failureMessage")
}

func (c objectCall) paused() any {
	namespace, name, _ := strings.Cut(clusterOf(c.object), "/")
	cluster, _ := c.kube.Clusters.Get(namespace, name)
	return cluster.Paused || c.object.Annotated(snapshot.PausedAnnotation) || c.at("spec", "paused") == true
}

func (c objectCall) selectedBy() any {
	if c.argument == types.NullValue {
		return false
	}
	var selector metav1.LabelSelector
	native, err := c.argument.ConvertToNative(types.JSONValueType)
	var data []byte
	if err == nil {
		data, err = json.Marshal(native)
	}
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&selector)
	}
	var matcher labels.Selector
	if err == nil {
		matcher, err = metav1.LabelSelectorAsSelector(&selector)
	}
	if err != nil {
		return types.NewErr("selectedBy() takes matchLabels and matchExpressions: %v", err)
	}
	c.spend(16)
	requirements, _ := matcher.Requirements()
	for _, requirement := range requirements {
		if unknown := unknownIn(c.at("metadata", "labels", requirement.Key())); unknown != nil {
			return unknown
		}
	}
	return matcher.Matches(labels.Set(c.object.Labels))
}

func (c objectCall) volume() snapshot.PersistentVolume {
	volume, _ := c.kube.PersistentVolumes.Get("", c.object.Name)
	return volume
}

func (c objectCall) disk() any {
	volume := c.volume()
	if volume.Redacted {
		return c.site.redacted(c.object.Kind, "spec")
	}
	if volume.Disk != "" || volume.Handle == "" {
		return volume.Disk
	}
	c.spend(len(c.site.VCenter.VMs.Items) / 16)
	for _, vm := range c.site.VCenter.VMs.Items {
		if i := slices.IndexFunc(vm.Disks, func(disk snapshot.Disk) bool { return disk.ID == volume.Handle }); i >= 0 {
			return vm.Disks[i].Path
		}
	}
	return ""
}
