package vcenter_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/vrepro/vrepro/internal/sim/vcenter"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

const (
	password = "secret"
	shared   = "[datastore1] volumes/shared.vmdk"
	spare    = "[datastore1] volumes/spare.vmdk"
	gone     = "[datastore1] volumes/gone.vmdk"
)

func epoch() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }

// TestMain fails the run if anything reaches the standard logger.
func TestMain(m *testing.M) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	code := m.Run()
	if logged.Len() > 0 {
		fmt.Printf("the standard logger got:\n%s", &logged)
		code = 1
	}
	os.Exit(code)
}

// sample has a running VM "b" that holds a disk which "a", powered off, still lists.
func sample() inventory.Inventory {
	return withDefaults(inventory.Inventory{
		VMs: []inventory.VM{
			{Name: "a", UUID: "uuid-a", InstanceUUID: "instance-a", Boots: 2, Disks: []string{spare, shared}},
			{
				Name: "b", UUID: "uuid-b", InstanceUUID: "instance-b", PoweredOn: true, Boots: 1, Address: "127.0.1.2",
				Disks: []string{shared}, GuestInfo: map[string]string{"guestinfo.userdata": "data"},
			},
			{Name: "c", UUID: "uuid-c", InstanceUUID: "instance-c", PoweredOn: true, Boots: 1},
			{Name: "d", UUID: "uuid-d", InstanceUUID: "instance-d", Disks: []string{gone}},
			{Name: "e", UUID: "uuid-e", InstanceUUID: "instance-e"},
			{Name: "template", UUID: "uuid-t", InstanceUUID: "instance-t", Template: true},
		},
		Disks:     []string{shared, spare},
		Libraries: []inventory.Library{{ID: "library-1", Name: "images", Items: []string{"v1", "v2"}}},
		Tasks:     []inventory.Task{{At: epoch().Add(-time.Hour), Client: "old", Method: "CloneVM_Task", Target: "b"}},
	})
}

// withDefaults spells out what an inventory on one healthy host may leave unsaid.
func withDefaults(contents inventory.Inventory) inventory.Inventory {
	contents.Hosts = []inventory.Host{{Name: inventory.FirstHost, State: inventory.HostConnected}}
	contents.Datastores = []inventory.Store{{Name: inventory.Datastore, State: inventory.DatastoreNormal, Hosts: []string{inventory.FirstHost}}}
	for i := range contents.VMs {
		contents.VMs[i].Host, contents.VMs[i].Connection = inventory.FirstHost, "connected"
	}
	return contents
}

// world is a vCenter with a scheduler that a test drives by hand.
type world struct {
	*vcenter.VCenter
	t    *testing.T
	dir  string
	link *vcenter.Link
	// held gets the release test of each held call, and resume the result for its Hold.
	held   chan func() bool
	resume chan bool
	calls  chan vcenter.Call
	// due gets what is to be called after a time.
	due chan func()

	mu     sync.Mutex
	now    time.Time
	shift  time.Duration
	events []string
}

func start(t *testing.T, contents inventory.Inventory) *world {
	t.Helper()
	w := &world{
		t: t, dir: t.TempDir(), now: epoch(),
		held: make(chan func() bool), resume: make(chan bool), calls: make(chan vcenter.Call, 1000), due: make(chan func(), 1),
	}
	w.VCenter = must(vcenter.New(vcenter.Options{
		Inventory: contents, Scheduler: w, Password: password, Dir: w.dir, Publish: w.publish,
		OnCall: func(c vcenter.Call) {
			w.note("call", c.Method, c.Target, c.Outcome)
			w.calls <- c
		},
		OnTask: func(task inventory.Task) { w.note("task", task.Method, task.Target, task.Fault) },
		OnVM:   func(uuid string) { w.note("vm", uuid) },
		After:  func(_ time.Duration, f func()) { w.due <- f },
	}))
	t.Cleanup(w.Close)
	w.link = must(w.Link("client", true))
	return w
}

func (w *world) Now() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

func (w *world) Hold(request context.Context, released func() bool) bool {
	w.held <- released
	select {
	case ok := <-w.resume:
		return ok
	case <-request.Done():
		return false
	}
}

func (w *world) publish(virtual time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return virtual.Add(w.shift)
}

// advance moves the past backwards, as publishing does.
func (w *world) advance(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.now, w.shift = w.now.Add(d), w.shift-d
}

func (w *world) note(words ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

// drain returns the callbacks since it was last called.
func (w *world) drain() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	events := w.events
	w.events = nil
	return events
}

func (w *world) wantEvents(want ...string) {
	w.t.Helper()
	if got := w.drain(); !slices.Equal(got, want) {
		w.t.Errorf("callbacks = %q, want %q", got, want)
	}
}

func (w *world) dial(link *vcenter.Link) *vim25.Client {
	transport := soap.NewClient(link.URL(), false)
	transport.DefaultTransport().TLSClientConfig.RootCAs = link.RootCAs()
	return must(vim25.NewClient(w.t.Context(), transport))
}

func credentials() *url.Userinfo { return url.UserPassword(inventory.Username, password) }

func (w *world) login(link *vcenter.Link) *vim25.Client {
	w.t.Helper()
	client := w.dial(link)
	check(w.t, session.NewManager(client).Login(w.t.Context(), credentials()))
	return client
}

func (w *world) loginREST(client *vim25.Client) *rest.Client {
	w.t.Helper()
	c := rest.NewClient(client)
	check(w.t, c.Login(w.t.Context(), credentials()))
	return c
}

func (w *world) find(client *vim25.Client, path string) object.Reference {
	return must(object.NewSearchIndex(client).FindByInventoryPath(w.t.Context(), path))
}

func (w *world) machine(client *vim25.Client, name string) *object.VirtualMachine {
	return w.find(client, inventory.VMFolder+"/"+name).(*object.VirtualMachine)
}

func (w *world) record(uuid string) inventory.VM {
	w.t.Helper()
	vm, ok := w.VM(uuid)
	if !ok {
		w.t.Fatalf("no VM has the UUID %s", uuid)
	}
	return vm
}

// wait returns the error of a task, which must have started.
func (w *world) wait(task *object.Task, err error) error {
	w.t.Helper()
	check(w.t, err)
	return task.Wait(w.t.Context())
}

func (w *world) attach(vm *object.VirtualMachine, path string) error {
	devices := must(vm.Device(w.t.Context()))
	disk := devices.CreateDisk(must(devices.FindSCSIController("")), types.ManagedObjectReference{}, path)
	return vm.AddDevice(w.t.Context(), disk)
}

func (w *world) detach(vm *object.VirtualMachine, path string, keepFile bool) error {
	backing := &types.VirtualDiskFlatVer2BackingInfo{}
	backing.FileName = path
	return vm.RemoveDevice(w.t.Context(), keepFile, must(vm.Device(w.t.Context())).SelectByBackingInfo(backing)...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}
