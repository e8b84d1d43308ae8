package inventory

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Options configure a Backend.
type Options struct {
	Inventory Inventory
	// Dir is an existing directory for the datastores' files.
	Dir string
	// ValidLogin decides the logins to both APIs.
	ValidLogin func(*types.Login) bool
	// FailTask returns the fault, if there is one, with which the task of the call being served is to fail.
	FailTask func() types.BaseMethodFault
	// SlowTask reports whether that task is to run until [Backend.Finish].
	SlowTask func() bool
}

// Backend is vcsim and all that is added to it. It serves one call at a time, and only its View, Target and
// ServeLongPoll are safe for concurrent use.
type Backend struct {
	*View
	failTask func() types.BaseMethodFault
	slowTask func() bool
	tasks    *taskTracker
	// waiting maps a waitKey to the property collector on which that WaitForUpdates call is parked.
	waiting sync.Map

	service  *simulator.Service
	registry *simulator.Registry
	// admin is the context of changes that no client asked for.
	admin       *simulator.Context
	taskManager *simulator.TaskManager
	folder      *simulator.Folder
	cluster     *simulator.ClusterComputeResource
	pool        types.ManagedObjectReference
	files       fileTree
	// datastores are sorted by name.
	datastores []*datastore
	rest       *restAPI

	// boots is keyed by BIOS UUID.
	boots   map[string]int
	history []*simulator.Task
	// taskTarget is the Task.Target of the call being served.
	taskTarget string
	// slow is set if that call has started a slow task.
	slow *SlowTask
	cns  cnsRegistry
}

// New builds one that holds options.Inventory.
func New(options Options) (*Backend, error) {
	dir, err := os.MkdirTemp(options.Dir, "datastores-")
	if err != nil {
		return nil, err
	}
	b := &Backend{
		View: &View{}, failTask: options.FailTask, slowTask: options.SlowTask, tasks: newTaskTracker(),
		files: fileTree{dir}, boots: map[string]int{},
	}
	b.state.Store(&snapshot{})
	b.startSimulator()
	b.registry.SessionManager().ValidLogin = options.ValidLogin
	if err := b.createInfrastructure(); err != nil {
		b.Close()
		return nil, err
	}
	if err := b.restore(options.Inventory); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// startSimulator bypasses simulator.Model, which chooses its own names and directory.
func (b *Backend) startSimulator() {
	b.admin = simulator.NewContext()
	b.registry = b.admin.Map
	b.service = simulator.New(simulator.NewServiceInstance(b.admin, vpx.ServiceContent, vpx.RootFolder))
	// Without a user here, vcsim would accept any login.
	b.service.Listen = &url.URL{Scheme: "https", User: url.User(Username)}
	b.service.RegisterSDK(b.registry)
	b.rest = newRESTAPI(b.service)

	// The history gets one task for each call from record, and none of vcsim's inner tasks.
	b.taskManager = b.registry.Get(*vpx.ServiceContent.TaskManager).(*simulator.TaskManager)
	b.registry.RemoveHandler(b.taskManager)
	b.registry.AddHandler(b.tasks)
	b.registry.Put(newTaskStarter())
	b.registry.Handler = b.screen
}

func (b *Backend) createInfrastructure() error {
	root := b.registry.Get(vpx.RootFolder.Self).(*simulator.Folder)
	if err := callError(root.CreateDatacenter(b.admin, &types.CreateDatacenter{Name: Datacenter})); err != nil {
		return err
	}
	datacenter := b.registry.Any("Datacenter").(*simulator.Datacenter)
	b.folder = b.registry.Get(datacenter.VmFolder).(*simulator.Folder)

	hostFolder := b.registry.Get(datacenter.HostFolder).(*simulator.Folder)
	if err := callError(hostFolder.CreateClusterEx(b.admin, &types.CreateClusterEx{Name: ComputeName})); err != nil {
		return err
	}
	b.cluster = b.registry.Any("ClusterComputeResource").(*simulator.ClusterComputeResource)
	b.pool = *b.cluster.ResourcePool
	if _, fault := b.addHost(b.admin, FirstHost); fault != nil {
		return fmt.Errorf("add the host: %w", b.faultError(fault))
	}
	return b.AddDatastore(Datastore, []string{FirstHost})
}

func callError(reply soap.HasFault) error {
	if fault := reply.Fault(); fault != nil {
		return soap.WrapSoapFault(fault)
	}
	return nil
}

func (b *Backend) faultError(fault types.BaseMethodFault) error {
	return errors.New(b.describe(fault))
}

// Close removes the datastores.
func (b *Backend) Close() {
	_ = os.RemoveAll(b.files.dir) // The owner of Options.Dir removes whatever is left.
}

// SessionKeys lists vcsim's sessions on both APIs.
func (b *Backend) SessionKeys() []string {
	keys := slices.Collect(maps.Keys(b.rest.sessions))
	// Only a session's own view of the manager has the list filled in.
	manager := b.admin.Session.Get(*vpx.ServiceContent.SessionManager).(*simulator.SessionManager)
	for _, session := range manager.SessionList {
		keys = append(keys, session.Key)
	}
	return keys
}

// EndSessions logs them out.
func (b *Backend) EndSessions(keys []string) {
	for _, key := range keys {
		b.registry.SessionManager().TerminateSession(b.admin, &types.TerminateSession{SessionId: []string{key}})
		delete(b.rest.sessions, key)
	}
}
