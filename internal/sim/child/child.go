// Package child runs programs that cannot outlive the harness.
package child

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Options say what to run.
type Options struct {
	Path string
	Args []string
	// Env is the whole environment.
	Env []string
	Dir string
	// Files are open in the program from descriptor 3 on.
	Files []*os.File
	// OnLine gets each line of both outputs, on a goroutine of its own.
	OnLine func(string)
	// OnExit follows the last line. It gets how the program ended, unless Kill ended it.
	OnExit func(status string)
}

// Process is a running program, with all that it has started.
type Process struct {
	program *os.Process
	group   int
	ended   chan struct{}

	mu     sync.Mutex
	killed bool
	reaped bool
}

const (
	longestLine = 64 << 10
	// outputGrace is how long the output of a program that should have ended is still read.
	outputGrace = 5 * time.Second
)

// Start runs the program in the process group of a watcher. The watcher kills the group when its input closes, as
// it does however the harness ends.
func Start(options Options) (*Process, error) {
	watcher := exec.Command("/bin/sh", "-c", "read -r _; kill -KILL 0")
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	p := &Process{group: watcher.Process.Pid, ended: make(chan struct{})}
	endGroup := func() (killed bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = syscall.Kill(-p.group, syscall.SIGKILL)
		_ = lifeline.Close()
		_ = watcher.Wait()
		p.reaped = true
		return p.killed
	}
	output, input, err := os.Pipe()
	if err != nil {
		endGroup()
		return nil, err
	}
	program := exec.Command(options.Path, options.Args...)
	program.Env, program.Dir, program.Stdout, program.Stderr = append([]string{}, options.Env...), options.Dir, input, input
	program.ExtraFiles, program.SysProcAttr = options.Files, &syscall.SysProcAttr{Setpgid: true, Pgid: p.group}
	err = program.Start()
	_ = input.Close()
	if err != nil {
		endGroup()
		return nil, errors.Join(err, output.Close())
	}
	p.program = program.Process
	var reading sync.WaitGroup
	reading.Go(func() { readLines(output, options.OnLine) })
	go func() {
		defer close(p.ended)
		_ = program.Wait() // Its state says all.
		killed := endGroup()
		// A descendant that has left the group may hold the pipe open.
		_ = output.SetReadDeadline(time.Now().Add(outputGrace))
		reading.Wait()
		_ = output.Close()
		if !killed {
			options.OnExit(program.ProcessState.String())
		}
	}()
	return p, nil
}

func readLines(output *os.File, onLine func(string)) {
	reader := bufio.NewReaderSize(output, longestLine)
	for {
		line, _, err := reader.ReadLine()
		if err != nil {
			return
		}
		onLine(string(line))
	}
}

// PID is that of the program.
func (p *Process) PID() int { return p.program.Pid }

// Kill returns once the program has gone and its output has been read.
func (p *Process) Kill() {
	p.mu.Lock()
	// Until the watcher is reaped, no other group can have its number.
	if p.killed = true; !p.reaped {
		_ = syscall.Kill(-p.group, syscall.SIGKILL)
		_ = p.program.Kill()
	}
	p.mu.Unlock()
	<-p.ended
}

// Quit is Kill, after the program has had some time to answer a SIGQUIT.
func (p *Process) Quit() {
	p.mu.Lock()
	if p.killed = true; !p.reaped {
		_ = p.program.Signal(syscall.SIGQUIT)
	}
	p.mu.Unlock()
	select {
	case <-p.ended:
	case <-time.After(10 * time.Second):
	}
	p.Kill()
}

// Runnable reports whether one of the program's threads has work to do, which tells a starved program from an idle
// one. It is false where there is no /proc.
func (p *Process) Runnable() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.program.Pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread) // A thread that has ended has no work.
		state := stat[bytes.LastIndexByte(stat, ')')+1:]
		if bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
			return true
		}
	}
	return false
}
