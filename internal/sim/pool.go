package sim

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/scratch"
	"github.com/vrepro/vrepro/internal/sim/controlplane"
	"github.com/vrepro/vrepro/internal/sim/recording"
	"github.com/vrepro/vrepro/internal/sim/startcache"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// PoolOptions configure a Pool. The zero value works.
type PoolOptions struct {
	// Progress is told when there is a download or a clean-up to wait for.
	Progress io.Writer
	// KubeVersion is the API servers' minor version, such as "1.33". The default is $VREPRO_KUBE_VERSION, else 1.34
	// where that can be had.
	KubeVersion string
	// Backend, if set, is called once, and returns the cluster that serves as the management cluster.
	Backend func(context.Context) (Backend, error)
}

// Pool owns control planes, which it resets between worlds, and remembers each shape's healthy start. It is safe
// for concurrent use, and grows to the number of worlds that are open at once.
type Pool struct {
	programs   binaries.Set
	progress   io.Writer
	cache      *startcache.Cache
	recordings recording.Tree
	// All worlds share vCenter's credentials, so that those of one still work in its successor.
	password    string
	certificate tls.Certificate
	// hosted is the only management plane if there is a host. opening is held while a world is built on it.
	host    *Backend
	hosted  *controlplane.Plane
	opening sync.Mutex

	mu                   sync.Mutex
	management, workload []*controlplane.Plane
	all                  []*controlplane.Plane
	relays               map[*controlplane.Plane]*loopback.Relay
	starts               map[string]*healthyStart
	closed               bool
}

// planes are one world's: the management cluster's first.
type planes []*controlplane.Plane

// NewPool finds or fetches the binaries, and starts the control planes of one world.
func NewPool(ctx context.Context, options PoolOptions) (*Pool, error) {
	scratch.Sweep()
	programs, err := binaries.Provision(ctx, binaries.Options{Progress: options.Progress, KubeVersion: options.KubeVersion})
	if err != nil {
		return nil, err
	}
	p := &Pool{programs: programs, progress: cmp.Or(options.Progress, io.Discard), password: rand.Text(), starts: map[string]*healthyStart{}}
	p.relays = map[*controlplane.Plane]*loopback.Relay{}
	p.cache = startcache.Open(programs.APIServer)
	if p.certificate, err = loopback.NewCertificate(); err != nil {
		return nil, err
	}
	if options.Backend != nil {
		if err := p.attach(ctx, options.Backend); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	first, err := p.acquire(ctx, 1)
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.release(first)
	return p, nil
}

// Source says where the binaries came from.
func (p *Pool) Source() string { return p.programs.Source }

// KubeVersion is the minor version that was asked for, or empty.
func (p *Pool) KubeVersion() string { return p.programs.KubeVersion }

// Kubectl is the path of the kubectl that came with them, or empty.
func (p *Pool) Kubectl() string { return p.programs.Kubectl }

// NewWorld returns a healthy world. It is a fork, with every component just restarted, of a start that is built
// once for each shape and seed, and kept in the cache. The caller closes it.
func (p *Pool) NewWorld(ctx context.Context, shape fixtures.World, seed uint64) (*World, error) {
	if errs := Validate(shape); len(errs) > 0 {
		return nil, fmt.Errorf("invalid world: %w", errs.ToAggregate())
	}
	if p.host != nil {
		return p.newHostedWorld(ctx, shape, seed)
	}
	state, err := p.healthyStart(ctx, shape, seed)
	if err != nil {
		return nil, err
	}
	name, err := startName(shape, seed)
	if err != nil {
		return nil, err
	}
	fork := *state
	fork.recording = p.recordings.Start(name)
	return p.open(ctx, shape, seed, fork)
}

func (p *Pool) acquire(ctx context.Context, workloads int) (planes, error) {
	acquired := make(planes, 1+workloads)
	starts, ctx := errgroup.WithContext(ctx)
	for i := range acquired {
		idle, start := &p.workload, testbed.StartWorkloadPlane
		if i == 0 {
			idle, start = &p.management, testbed.StartManagementPlane
		}
		if acquired[i] = p.take(idle); acquired[i] != nil {
			continue
		}
		if i == 0 && p.host != nil {
			return nil, errHostInUse
		}
		starts.Go(func() (err error) {
			if acquired[i], err = start(ctx, p.programs); err != nil {
				return err
			}
			return p.adopt(acquired[i])
		})
	}
	return acquired, starts.Wait()
}

func (p *Pool) take(idle *[]*controlplane.Plane) *controlplane.Plane {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(*idle) == 0 {
		return nil
	}
	plane := (*idle)[0]
	*idle = (*idle)[1:]
	return plane
}

func (p *Pool) adopt(plane *controlplane.Plane) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errors.Join(errors.New("the pool is closed"), plane.Stop())
	}
	p.all = append(p.all, plane)
	return nil
}

func (p *Pool) release(used planes) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.management, p.workload = append(p.management, used[0]), append(p.workload, used[1:]...)
	}
}

// Close stops every control plane, and removes its files. From a Backend it removes all that the pool has made.
func (p *Pool) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, plane := range p.all {
		if plane == p.hosted {
			fmt.Fprintln(p.progress, "Removing what was made on the host cluster")
		}
		err = errors.Join(err, plane.Stop())
	}
	for _, relay := range p.relays {
		relay.Close()
	}
	if !p.closed && p.host != nil && p.host.Release != nil {
		err = errors.Join(err, p.host.Release())
	}
	p.closed, p.all, p.management, p.workload = true, nil, nil, nil
	return err
}
