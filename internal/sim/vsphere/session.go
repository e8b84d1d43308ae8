package vsphere

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Session is the set of vSphere operations. It is safe for concurrent use.
type Session struct {
	client *vim25.Client
	rest   *rest.Client
	// user is nil if the caller owns the login.
	user   *url.Userinfo
	logins atomic.Int64
	refs   refCache
}

// NewSession wraps a logged-in client. Such a session has no password: it does not renew its login, and cannot
// reach the content library, which needs a login of its own. A [Connection]'s session does both.
func NewSession(client *vim25.Client) *Session {
	return &Session{client: client, rest: rest.NewClient(client)}
}

// WithoutRenewal returns the same login as a session that has no password.
func (s *Session) WithoutRenewal() *Session { return NewSession(s.client) }

func (s *Session) login(ctx context.Context) error {
	if err := session.NewManager(s.client).Login(ctx, s.user); err != nil {
		return err
	}
	s.logins.Add(1)
	return nil
}

// call makes one SOAP call, and repeats it after a new login if the session had ended.
func call[T any](ctx context.Context, s *Session, do func() (T, error)) (T, error) {
	logins := s.logins.Load()
	result, err := do()
	if err == nil || s.user == nil || !fault.Is(err, &types.NotAuthenticated{}) {
		return result, err
	}
	// vCenter refuses a second login, so give way to a caller that has renewed it meanwhile.
	if s.logins.Load() == logins {
		if err := s.login(ctx); err != nil && s.logins.Load() == logins {
			return result, err
		}
	}
	return do()
}

func retrieve[T mo.VirtualMachine | mo.Task](
	ctx context.Context, s *Session, ref types.ManagedObjectReference, properties ...string,
) (T, error) {
	return call(ctx, s, func() (T, error) {
		var content T
		err := property.DefaultCollector(s.client).RetrieveOne(ctx, ref, properties, &content)
		return content, err
	})
}

// runTask starts a task and returns its result. A link answers only when the task has finished, so one read
// usually replaces the five calls of govmomi's wait.
func (s *Session) runTask(ctx context.Context, start func() (*object.Task, error)) (types.AnyType, error) {
	started, err := call(ctx, s, start)
	if err != nil {
		return nil, err
	}
	current, err := retrieve[mo.Task](ctx, s, started.Reference(), "info")
	if err != nil {
		return nil, err
	}
	switch current.Info.State {
	case types.TaskInfoStateSuccess:
		return current.Info.Result, nil
	case types.TaskInfoStateError:
		return nil, task.Error{LocalizedMethodFault: current.Info.Error}
	}
	info, err := started.WaitForResult(ctx)
	if err != nil {
		return nil, err
	}
	return info.Result, nil
}

// place returns the reference of a fixed part of the inventory.
func (s *Session) place(ctx context.Context, path string) (types.ManagedObjectReference, error) {
	if ref, ok := s.refs.get(path); ok {
		return ref, nil
	}
	found, err := call(ctx, s, func() (object.Reference, error) {
		return object.NewSearchIndex(s.client).FindByInventoryPath(ctx, path)
	})
	if err != nil {
		return types.ManagedObjectReference{}, err
	}
	if found == nil {
		return types.ManagedObjectReference{}, fmt.Errorf("vCenter has no %s", path)
	}
	s.refs.put(path, found.Reference())
	return found.Reference(), nil
}

// refCache saves searches. Its keys are inventory paths and BIOS UUIDs.
type refCache struct{ refs sync.Map }

func (c *refCache) get(key string) (types.ManagedObjectReference, bool) {
	value, _ := c.refs.Load(key)
	ref, ok := value.(types.ManagedObjectReference)
	return ref, ok
}

func (c *refCache) put(key string, ref types.ManagedObjectReference) { c.refs.Store(key, ref) }

func (c *refCache) forget(key string) { c.refs.Delete(key) }
