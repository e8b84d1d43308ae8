// Package worker plays trials in a child process. A goroutine that has deadlocked cannot be ended, but its process can.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"

	"github.com/vrepro/vrepro/internal/gogc"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
)

// reply answers a trial.Request. Each is a line of JSON.
type reply struct {
	Outcome    trial.Outcome `json:"outcome"`
	Error      string        `json:"error,omitempty"`
	Goroutines int           `json:"goroutines"`
}

// Serve is the child's side. It ends with its input, even in the middle of a trial, and so it ends with its parent.
func Serve(ctx context.Context, kubeVersion string, in io.Reader, out io.Writer) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	requests := make(chan trial.Request)
	go func() {
		defer stop()
		for decoder := json.NewDecoder(in); ; {
			var request trial.Request
			if decoder.Decode(&request) != nil {
				return
			}
			select {
			case requests <- request:
			case <-ctx.Done():
				return
			}
		}
	}()
	encoder := json.NewEncoder(out)
	gogc.Tune()
	pool, err := sim.NewPool(ctx, sim.PoolOptions{KubeVersion: kubeVersion})
	if err != nil {
		return encoder.Encode(reply{Error: err.Error()})
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	for bench := (&trial.Bench{Pool: pool}); ; {
		select {
		case <-ctx.Done():
			return nil
		case request := <-requests:
			outcome, err := bench.Play(ctx, request)
			answer := reply{Outcome: outcome, Goroutines: runtime.NumGoroutine()}
			if err != nil {
				answer.Error = err.Error()
			}
			if err := encoder.Encode(answer); err != nil {
				return err
			}
		}
	}
}
