package vcenter

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/vcenter/access"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

var errClosed = errors.New("the vCenter is closed")

// VCenter is one simulated vCenter. It is safe for concurrent use.
type VCenter struct {
	*inventory.View
	*access.Control
	// server is nil after Close, so that a leftover Link pins neither vcsim nor the callbacks.
	server atomic.Pointer[server]
	// authority is the first certificate, and signs the later ones.
	authority    tls.Certificate
	certificates atomic.Pointer[certificates]

	mu      sync.Mutex
	links   map[string]*Link
	hangUps []func()
}

// New builds a vCenter that holds options.Inventory. It fires no callbacks.
func New(options Options) (*VCenter, error) {
	if options.Scheduler == nil || options.Dir == "" {
		return nil, errors.New("a vCenter needs a Scheduler and a Dir")
	}
	cert := options.Certificate
	if cert.Leaf == nil {
		var err error
		if cert, err = loopback.NewCertificate(); err != nil {
			return nil, fmt.Errorf("create the vCenter's certificate: %w", err)
		}
	}
	s, err := newServer(withDefaults(options))
	if err != nil {
		return nil, fmt.Errorf("build the vCenter: %w", err)
	}
	v := &VCenter{View: s.backend.View, Control: s.access, authority: cert, links: map[string]*Link{}}
	v.certificates.Store(&certificates{valid: cert})
	v.server.Store(s)
	return v, nil
}

func withDefaults(o Options) Options {
	if o.Publish == nil {
		o.Publish = func(t time.Time) time.Time { return t }
	}
	if o.WakeAt == nil {
		o.WakeAt = func(time.Time) {}
	}
	if o.OnCall == nil {
		o.OnCall = func(Call) {}
	}
	if o.OnTask == nil {
		o.OnTask = func(inventory.Task) {}
	}
	if o.OnVM == nil {
		o.OnVM = func(string) {}
	}
	return o
}

// Close ends every listener and held call and removes the datastore. The last inventory stays readable.
func (v *VCenter) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.server.Swap(nil)
	if s == nil {
		return
	}
	for _, link := range v.links {
		link.close()
	}
	v.hangUps = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.backend.Close()
}

// Link returns the link of the named client, and starts it on first use. A scheduled link belongs to a client that
// calls only from scheduler steps.
func (v *VCenter) Link(client string, scheduled bool) (*Link, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.server.Load() == nil {
		return nil, errClosed
	}
	if link, ok := v.links[client]; ok {
		return link, nil
	}
	link, err := newLink(v, client, scheduled)
	if err != nil {
		return nil, fmt.Errorf("open a vCenter link for %s: %w", client, err)
	}
	v.links[client] = link
	return link, nil
}

// SetGuestAddress reports a running VM's address as VMware Tools would. It fires no callback.
// A power-off or a reset clears the address.
func (v *VCenter) SetGuestAddress(uuid, ip string) error {
	return v.locked(func(s *server) error {
		_, err := s.backend.Track(func(b *inventory.Backend) error { return b.SetGuestAddress(uuid, ip) })
		return err
	})
}

// SetGuestHostName is SetGuestAddress for the host name.
func (v *VCenter) SetGuestHostName(uuid, name string) error {
	return v.locked(func(s *server) error {
		_, err := s.backend.Track(func(b *inventory.Backend) error { return b.SetGuestHostName(uuid, name) })
		return err
	})
}

// ForgetTasks keeps only the last tasks.
func (v *VCenter) ForgetTasks(keep int) error {
	return v.locked(func(s *server) error {
		s.backend.ForgetTasks(keep)
		return nil
	})
}

func (v *VCenter) locked(do func(*server) error) error {
	s := v.server.Load()
	if s == nil {
		return errClosed
	}
	return s.locked(func() error { return do(s) })
}
