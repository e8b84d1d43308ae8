//go:build go1.26

// This file is added to the program's main package. It takes the time from vrepro, and answers when the program is idle.

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// vreproAgent knows the requests on which a goroutine is blocked.
type vreproAgent struct {
	mu   sync.Mutex
	last int
	// blocked has how much of each answer's body has been read, or -1 before its header.
	blocked map[string]int
	// parkedCalls is the digest of goroutines that never leave their system calls.
	parkedCalls uint64
}

// A variable is set before the program's init functions, which may already sleep.
var _ = new(vreproAgent).start()

func (a *vreproAgent) start() bool {
	const commands = 3
	if os.Getenv("VREPRO_CLOCK") == "" {
		return false
	}
	_ = os.Unsetenv("VREPRO_CLOCK")
	runtime.GOMAXPROCS(1)
	syscall.CloseOnExec(commands)
	// Answers share the pipe of the log, so that each follows the lines before it.
	answers, err := syscall.Dup(2)
	if err != nil || syscall.SetNonblock(commands, true) != nil {
		panic("vrepro: the clock's pipes are not open")
	}
	a.blocked, http.AroundRoundTrip = map[string]int{}, a.roundTrip
	go a.serve(bufio.NewReader(os.NewFile(commands, "clock")), os.NewFile(uintptr(answers), "answers"))
	return true
}

func (a *vreproAgent) serve(commands io.Reader, answers io.Writer) {
	for {
		var now, offset int64
		if _, err := fmt.Fscanln(commands, &now, &offset); err != nil {
			return
		}
		time.AdvanceWorld(now, offset)
		a.awaitIdle()
		answer := fmt.Append(nil, "\x00idle ", time.NextWorldTimer())
		a.mu.Lock()
		for id, read := range a.blocked {
			answer = fmt.Append(answer, " ", id, ":", read)
		}
		a.mu.Unlock()
		_, _ = answers.Write(append(answer, '\n'))
	}
}

func (a *vreproAgent) awaitIdle() {
	// A system call that outlasts this many naps waits for something outside the world.
	const nap, naps = int64(time.Millisecond), 2000
	var calls uint64
	for slept := 0; ; {
		runnable, waking, inCalls := runtime.WorldActivity()
		switch {
		case runnable:
			runtime.Gosched()
			continue
		case !waking && (inCalls == 0 || inCalls == a.parkedCalls):
			return
		case inCalls != calls:
			calls, slept = inCalls, 0
		case slept >= naps:
			a.parkedCalls = inCalls
		}
		slept++
		runtime.WallSleep(nap)
	}
}

func (a *vreproAgent) block(id string, read int) (unblock func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocked[id] = read
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.blocked, id)
	}
}

func (a *vreproAgent) roundTrip(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	if r.Header == nil {
		return send(r)
	}
	a.mu.Lock()
	a.last++
	id := fmt.Sprint(os.Getpid(), "-", a.last)
	a.mu.Unlock()
	numbered := r.Clone(r.Context())
	numbered.Header.Set("Vrepro-Request", id)
	defer a.block(id, -1)()
	response, err := send(numbered)
	if err == nil && response.StatusCode != http.StatusSwitchingProtocols {
		response.Request, response.Body = r, &vreproBody{ReadCloser: response.Body, agent: a, id: id}
	}
	return response, err
}

type vreproBody struct {
	io.ReadCloser
	agent *vreproAgent
	id    string
	read  int
}

func (b *vreproBody) Read(data []byte) (int, error) {
	defer b.agent.block(b.id, b.read)()
	n, err := b.ReadCloser.Read(data)
	b.read += n
	return n, err
}
