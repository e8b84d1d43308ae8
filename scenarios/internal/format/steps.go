package format

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/tools/detect"
)

// Duration is virtual time, such as 90s, 10m or 2h30m.
type Duration time.Duration

// Value is any YAML value.
type Value json.RawMessage

// Script is shell commands. In it, $(name) is left to the shell unless it names a parameter.
type Script string

// Named is a mapping whose order matters.
type Named []Entry

// Entry is one pair of a Named.
type Entry struct{ Name, Value string }

// Step is the name of a sequence, or exactly one action.
type Step struct {
	// Advance moves the clock.
	Advance *Duration `json:"advance,omitempty"`
	// Expect moves the clock until its claims hold, and fails the arm if they do not.
	Expect *Expect `json:"expect,omitempty"`
	// AwaitCall moves the clock until the next matching call has reached vCenter.
	AwaitCall *AwaitCall `json:"awaitCall,omitempty"`
	// Remember keeps the values of CEL expressions in variables.
	Remember Named `json:"remember,omitempty"`

	// Create creates an object.
	Create *Manifest `json:"create,omitempty"`
	// Apply applies an object on the server side, by force.
	Apply *Manifest `json:"apply,omitempty"`
	// Patch patches the matching objects.
	Patch *Patch `json:"patch,omitempty"`
	// Delete deletes the matching objects, and does not wait.
	Delete *Delete `json:"delete,omitempty"`
	// Scale adds nodes to a pool, or removes them.
	Scale *Scale `json:"scale,omitempty"`
	// Upgrade changes a cluster's Kubernetes version.
	Upgrade *Upgrade `json:"upgrade,omitempty"`

	// Restart restarts a component, which loses its memory.
	Restart *string `json:"restart,omitempty"`
	// Release moves components to other releases, in order.
	Release Named `json:"release,omitempty"`

	// Link changes a component's link to vCenter.
	Link *Link `json:"link,omitempty"`
	// EndSessions logs every client out of vCenter.
	EndSessions *struct{} `json:"endSessions,omitempty"`
	// PowerOn powers on the VM of this name.
	PowerOn *string `json:"powerOn,omitempty"`
	// PowerOff powers off the VM of this name.
	PowerOff *string `json:"powerOff,omitempty"`
	// DestroyVM destroys the powered-off VM of this name, with its disks.
	DestroyVM *string `json:"destroyVM,omitempty"`
	// LibraryItem changes a Supervisor's content library.
	LibraryItem *LibraryItem `json:"libraryItem,omitempty"`

	// Script runs shell commands, with kubectl and govc set up for the world, which runs in real time meanwhile.
	Script *Script `json:"script,omitempty"`

	// Detect checks the scenario's detector in mid-run.
	Detect *Detect `json:"detect,omitempty"`
	// Fix plans and applies the scenario's fix.
	Fix *Fix `json:"fix,omitempty"`

	// Fails is text that the action's error must contain. Without it, an error fails the arm.
	Fails string `json:"fails,omitempty"`

	Sequence string `json:"-"`
	File     string `json:"-"`
	Line     int    `json:"-"`
}

// Actions returns the names of the actions that are set.
func (s Step) Actions() (names []string) {
	for field, value := range reflect.ValueOf(s).Fields() {
		if name, _ := fieldName(field); name != "" && name != "fails" && !value.IsZero() {
			names = append(names, name)
		}
	}
	return names
}

// Expect is a set of claims that must hold together.
type Expect struct {
	// Within is how long they may take to hold. The default is no time at all.
	Within Duration `json:"within,omitempty"`
	// HoldsFor is how long they must then go on holding.
	HoldsFor Duration `json:"holdsFor,omitempty"`
	// That maps each claim, in words, to its CEL condition.
	That Named `json:"that,omitempty"`
	// Logs are lines that components must have printed since the arm began.
	Logs []Logged `json:"logs,omitempty"`
}

// Logged is an expected log line.
type Logged struct {
	// From is the component and the release that prints the line, as in capv@v1.5.3.
	From string `json:"from"`
	// Text is a part of the line.
	Text string `json:"text"`
	// Times is the least number of such lines. The default is 1.
	Times int `json:"times,omitempty"`
}

// AwaitCall matches a call to vCenter.
type AwaitCall struct {
	// Client is the calling component.
	Client string `json:"client"`
	// Method is the vSphere method, such as CurrentTime.
	Method string   `json:"method"`
	Within Duration `json:"within"`
}

// Manifest is a whole object.
type Manifest struct {
	// In is management (the default), workload, or a cluster's namespace/name.
	In string `json:"in,omitempty"`
	// As is the field manager. The default is kubectl.
	As     string `json:"as,omitempty"`
	Object Value  `json:"object"`
}

// Target selects objects. A step fails if it selects none.
type Target struct {
	// In is management (the default), workload, or a cluster's namespace/name.
	In string `json:"in,omitempty"`
	// Resource is a plural name, such as machines.
	Resource string `json:"resource"`
	// Namespace defaults to all.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Where is a CEL condition about self.
	Where string `json:"where,omitempty"`
	// Limit takes only the first few, by name.
	Limit int `json:"limit,omitempty"`
}

// Patch has either merge or json.
type Patch struct {
	Target
	// Version is the API version to write through, such as v1beta1. The default is the stored one.
	Version string `json:"version,omitempty"`
	// Status patches the status subresource.
	Status bool `json:"status,omitempty"`
	// As is the field manager. The default is kubectl.
	As string `json:"as,omitempty"`
	// Merge is a JSON merge patch.
	Merge Value `json:"merge,omitempty"`
	// JSON is a list of JSON patch operations.
	JSON Value `json:"json,omitempty"`
	// DropManager removes the managedFields entries of this field manager.
	DropManager string `json:"dropManager,omitempty"`
}

// Delete deletes objects.
type Delete struct {
	Target
	// Force gives no grace period.
	Force bool `json:"force,omitempty"`
}

// Scale changes a pool's size.
type Scale struct {
	// Cluster is a namespace/name. The default is the first.
	Cluster string `json:"cluster,omitempty"`
	// Pool is a pool's name, or control-plane.
	Pool string `json:"pool"`
	// By is how many nodes to add. It may be negative.
	By int32 `json:"by"`
}

// Upgrade changes a cluster's version.
type Upgrade struct {
	// Cluster is a namespace/name. The default is the first.
	Cluster string `json:"cluster,omitempty"`
	Version string `json:"version"`
	// Class moves the cluster to another ClusterClass in the same write.
	Class string `json:"class,omitempty"`
}

// Link sets a link's condition.
type Link struct {
	// Client is the component whose link it is.
	Client    string            `json:"client"`
	Condition sim.LinkCondition `json:"condition" jsonschema:"enum=healthy,enum=refuse,enum=reset,enum=hang,enum=unavailable,enum=lose-reply"`
}

// LibraryItem has one of add, delete and rename.
type LibraryItem struct {
	Add    string `json:"add,omitempty"`
	Delete string `json:"delete,omitempty"`
	Rename string `json:"rename,omitempty"`
	// To is the new name.
	To string `json:"to,omitempty"`
}

// Detect is what the scenario's detector must report.
type Detect struct {
	Verdict detect.Verdict `json:"verdict" jsonschema:"enum=found,enum=suspected,enum=clear,enum=unknown"`
	// Risk is whether it must list a risk. The default is not to check.
	Risk *bool `json:"risk,omitempty"`
}

// Fix holds the choices that a fix leaves to its user.
type Fix struct {
	// Cluster is the namespace/name to repair, when several are affected.
	Cluster string `json:"cluster,omitempty"`
	// KeepLabel is the key of the one label that a pool keeps.
	KeepLabel string `json:"keepLabel,omitempty"`
	// RenameFrom is the present name of a library item that gets its old name back.
	RenameFrom string `json:"renameFrom,omitempty"`
	// Import gives the fix an empty OVF file from which to restore a library item.
	Import bool `json:"import,omitempty"`
	// StopAfter interrupts the fix after this many of its steps.
	StopAfter int `json:"stopAfter,omitempty"`
}
