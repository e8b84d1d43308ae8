package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/vmware/govmomi/vim25/soap"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/blueprint"
	"github.com/vrepro/vrepro/internal/sim/fakes/guest"
	"github.com/vrepro/vrepro/internal/sim/recording"
	"github.com/vrepro/vrepro/internal/sim/testbed"
)

// worldState is what a fork starts from.
type worldState struct {
	Bed      testbed.State
	Guests   guest.State
	Releases map[string]string
	// Generation counts forks, so that each draws new names from the same seed.
	Generation uint64
	TraceHash  string
	// recording is set for a world that may share its beginning with others.
	recording *recording.Cursor
}

func emptyState(shape fixtures.World) worldState {
	state := worldState{Bed: testbed.State{Inventory: blueprint.Inventory(shape)}, Releases: map[string]string{}}
	for _, c := range Components(shape.Flavour) {
		state.Releases[c.Name] = cmp.Or(shape.Releases[c.Name], c.Releases[len(c.Releases)-1])
	}
	return state
}

func (w *World) state() *worldState {
	return &worldState{
		Bed: w.bed.State(), Guests: w.guests.State(), Releases: maps.Clone(w.programs.releases),
		Generation: w.generation + 1, TraceHash: w.TraceHash(),
	}
}

type healthyStart struct {
	mu    sync.Mutex
	state *worldState
}

func startName(shape fixtures.World, seed uint64) (string, error) {
	encoded, err := json.Marshal(shape)
	return fmt.Sprint(seed, string(encoded)), err
}

func (p *Pool) healthyStart(ctx context.Context, shape fixtures.World, seed uint64) (*worldState, error) {
	shape = withoutLaterReleases(shape)
	key, err := startName(shape, seed)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	start := p.starts[key]
	if start == nil {
		start = &healthyStart{}
		p.starts[key] = start
	}
	p.mu.Unlock()

	start.mu.Lock()
	defer start.mu.Unlock()
	if start.state != nil {
		return start.state, nil
	}
	saved, ok := p.cache.Get(key)
	if !ok {
		built, err := p.buildHealthyStart(ctx, shape, seed)
		if err != nil {
			return nil, err
		}
		if saved, err = json.Marshal(built); err != nil {
			return nil, err
		}
		saved = replaceThumbprint(saved, p.thumbprint(), savedThumbprint)
		p.cache.Put(key, saved)
	}
	// A start that was just built is decoded too, so a cold cache and a warm one cannot give different worlds.
	var state worldState
	if err := json.Unmarshal(replaceThumbprint(saved, savedThumbprint, p.thumbprint()), &state); err != nil {
		return nil, fmt.Errorf("reading the healthy world: %w", err)
	}
	start.state = &state
	return start.state, nil
}

func (p *Pool) buildHealthyStart(ctx context.Context, shape fixtures.World, seed uint64) (*worldState, error) {
	w, err := p.open(ctx, shape, seed, emptyState(shape))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if err := w.provision(ctx); err != nil {
		return nil, fmt.Errorf("building the healthy world: %w", cmp.Or(w.Check(ctx), err))
	}
	return w.state(), nil
}

// Each pool's vCenter has its own key, and the thumbprint is all that a world's objects know of it.
const savedThumbprint = "the thumbprint of the pool's vCenter"

func (p *Pool) thumbprint() string { return soap.ThumbprintSHA1(p.certificate.Leaf) }

func replaceThumbprint(document []byte, old, replacement string) []byte {
	inSecret := func(value string) []byte { return base64.StdEncoding.AppendEncode(nil, []byte(value)) }
	return bytes.ReplaceAll(bytes.ReplaceAll(document, []byte(old), []byte(replacement)), inSecret(old), inSecret(replacement))
}
