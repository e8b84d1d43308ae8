//go:build go1.26

// This file is added to the program's main package. It takes the time from vrepro, and answers when the program is idle.

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// vreproAgent knows the requests on which a goroutine is blocked.
type vreproAgent struct {
	mu   sync.Mutex
	last int
	// blocked has how much of each answer's body has been read, or -1 before its header.
	blocked map[string]int
	// transfers counts the dials, reads and writes under way that are not a Transport's, and moves their starts and ends.
	// To be open is not enough: client-go leaves the connection of a refused port-forward to the garbage collector.
	transfers, moves atomic.Int64
	// parked is the digest of system calls that never end, and of connections that have fallen silent.
	parked uint64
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
	a.blocked, http.AroundRoundTrip, net.AroundDial = map[string]int{}, a.roundTrip, a.dial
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
		first, firstLong := time.NextWorldTimers()
		answer := fmt.Append(nil, "\x00idle ", first, " ", firstLong)
		a.mu.Lock()
		for id, read := range a.blocked {
			answer = fmt.Append(answer, " ", id, ":", read)
		}
		a.mu.Unlock()
		_, _ = answers.Write(append(answer, '\n'))
	}
}

func (a *vreproAgent) awaitIdle() {
	// A system call or a silence that outlasts this many naps waits for something outside the world.
	const nap, naps = int64(time.Millisecond), 2000
	var last uint64
	for slept := 0; ; {
		runnable, waking, waits := runtime.WorldActivity()
		if a.transfers.Load() > 0 {
			waits = waits*31 + uint64(a.moves.Load())
		}
		switch {
		case runnable:
			runtime.Gosched()
			continue
		case !waking && (waits == 0 || waits == a.parked):
			return
		case waits != last:
			last, slept = waits, 0
		case slept >= naps:
			a.parked = waits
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
	numbered := r.Clone(context.WithValue(r.Context(), a, id))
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

func (a *vreproAgent) dial(ctx context.Context, dial func() (net.Conn, error)) (net.Conn, error) {
	if ctx.Value(a) != nil || a.dialsForTransport() {
		return dial() // A Transport's requests are known one by one.
	}
	defer a.transfer()()
	connection, err := dial()
	if tcp, ok := connection.(*net.TCPConn); ok {
		return &vreproConnection{TCPConn: tcp, agent: a}, nil
	}
	return connection, err
}

func (a *vreproAgent) transfer() (end func()) {
	a.transfers.Add(1)
	a.moves.Add(1)
	return func() {
		a.transfers.Add(-1)
		a.moves.Add(1)
	}
}

// dialsForTransport recognises a Transport's dialer that drops the request's context, as govmomi's does.
func (*vreproAgent) dialsForTransport() bool {
	callers := make([]uintptr, 32)
	for frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)]); ; {
		frame, more := frames.Next()
		if found := frame.Function == "net/http.(*Transport).dialConn"; found || !more {
			return found
		}
	}
}

type vreproConnection struct {
	*net.TCPConn
	agent *vreproAgent
}

func (c *vreproConnection) Read(data []byte) (int, error) {
	defer c.agent.transfer()()
	return c.TCPConn.Read(data)
}

func (c *vreproConnection) Write(data []byte) (int, error) {
	defer c.agent.transfer()()
	return c.TCPConn.Write(data)
}

// WriteTo keeps io.Copy from going round Read.
func (c *vreproConnection) WriteTo(w io.Writer) (int64, error) {
	return io.Copy(w, struct{ io.Reader }{c})
}
