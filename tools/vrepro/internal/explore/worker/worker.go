package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/vrepro/vrepro/tools/vrepro/internal/explore/trial"
)

// A process is replaced, with its API servers and etcd, at the first of these limits.
const (
	mostTrials     = 100
	mostGoroutines = 2000
)

// Worker is the parent's side. It starts a process when it needs one. It is not safe for concurrent use.
type Worker struct {
	// Command runs Serve.
	Command []string
	process *process
}

type process struct {
	command  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	stderr   bytes.Buffer
	trials   int
}

func start(command []string) (p *process, err error) {
	p = &process{command: exec.Command(command[0], command[1:]...)}
	// In a group of its own, it does not get the terminal's Ctrl-C, which it would take for a failure.
	p.command.SysProcAttr, p.command.Stderr, p.command.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, &p.stderr, time.Second
	if p.requests, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = json.NewDecoder(replies)
	return p, p.command.Start()
}

// Play is that of a trial.Bench. After an error, the next trial gets a new process.
func (w *Worker) Play(ctx context.Context, request trial.Request) (trial.Outcome, error) {
	if ctx.Err() != nil {
		return trial.Outcome{}, ctx.Err()
	}
	if w.process == nil {
		started, err := start(w.Command)
		if err != nil {
			return trial.Outcome{}, fmt.Errorf("starting a worker: %w", err)
		}
		w.process = started
	}
	p := w.process
	defer context.AfterFunc(ctx, func() { _ = p.requests.Close() })()
	// If the process has gone, its last reply or its exit says why.
	_ = json.NewEncoder(p.requests).Encode(request)
	var answer reply
	lost := p.replies.Decode(&answer)
	if p.trials++; lost != nil || answer.Error != "" || p.trials >= mostTrials || answer.Goroutines >= mostGoroutines {
		w.Close()
	}
	switch {
	case ctx.Err() != nil:
		return trial.Outcome{}, ctx.Err()
	case lost != nil:
		return trial.Outcome{}, fmt.Errorf("a worker ended (%s): %.2000s", p.command.ProcessState, p.stderr.String())
	case answer.Error != "":
		return answer.Outcome, errors.New(answer.Error)
	}
	return answer.Outcome, nil
}

// Close ends the present process, if there is one.
func (w *Worker) Close() {
	p := w.process
	if p == nil {
		return
	}
	w.process = nil
	_ = p.requests.Close()
	defer time.AfterFunc(15*time.Second, func() { _ = p.command.Process.Kill() }).Stop()
	_ = p.command.Wait()
}
