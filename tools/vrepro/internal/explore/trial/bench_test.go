package trial

import (
	"testing"

	"github.com/vrepro/vrepro/scenarios"
	"github.com/vrepro/vrepro/sim"
)

// BenchmarkTrial is for profiles: it plays random runs in this process.
func BenchmarkTrial(b *testing.B) {
	pool, err := sim.NewPool(b.Context(), sim.PoolOptions{})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = pool.Close() }()
	for _, name := range []string{"vcenter-disconnect", "image-deletion"} {
		b.Run(name, func(b *testing.B) {
			scenario, err := scenarios.Load(name, nil)
			if err != nil {
				b.Fatal(err)
			}
			request := Request{World: scenario.Shape(), Seed: 1}
			play := func() {
				if _, err := Play(b.Context(), pool, request); err != nil {
					b.Fatal(err)
				}
				request.Run++
			}
			for play(); b.Loop(); {
				play()
			}
		})
	}
}
