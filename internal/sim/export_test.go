package sim

import (
	"context"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/recording"
	"github.com/vrepro/vrepro/internal/sim/startcache"
)

// NewUnprovisionedWorld returns a world whose clusters have only just been asked for.
func (p *Pool) NewUnprovisionedWorld(ctx context.Context, shape fixtures.World) (*World, error) {
	w, err := p.open(ctx, shape, 1, emptyState(shape))
	if err != nil {
		return nil, err
	}
	return w, w.install(ctx)
}

// BecomeAnother makes the pool like a new process's, but for its servers.
func (p *Pool) BecomeAnother() (err error) {
	p.ForgetRecordings()
	p.cache, p.starts = startcache.Open(p.programs.APIServer), map[string]*healthyStart{}
	p.certificate, err = loopback.NewCertificate()
	return err
}

// ForgetRecordings makes the next world the first from its start.
func (p *Pool) ForgetRecordings() { p.recordings = recording.Tree{} }

// Replayed counts the writes that the API servers were spared.
func (w *World) Replayed() int { return w.recording.Replayed }
