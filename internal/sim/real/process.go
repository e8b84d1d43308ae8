package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vrepro/vrepro/internal/sim/child"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/worldclock"
)

const (
	// readyLimit is generous, because a slow machine must not change a verdict.
	readyLimit = 3 * time.Minute
	// mostLines bounds the memory that one life's log takes.
	mostLines = 200_000
)

// fatalLine starts a Go program's last words, which stacks or a list of flags follow.
var fatalLine = regexp.MustCompile(`^(panic|fatal error|SIG[A-Z]+|flag provided but not defined|unknown flag): `)

// life is one start of a real program.
type life struct {
	env     *component.Env
	process *child.Process
	// clock is nil on the wall clock. answer is the last that it gave.
	clock  *worldclock.Clock
	answer answer
	// awaited is when the wait for it to get ready began.
	awaited time.Time
	// earlierWatches were opened by the lives before.
	earlierWatches int
	ready          time.Time

	mu    sync.Mutex
	lines int
	tail  []string
	// panicked counts down from a fatal line, and at 1 the tail is complete.
	panicked int
}

// start is the program's Component.Start.
func (h *host) start(env *component.Env) error {
	// The pod of the release before stays empty while it waits to be replaced.
	if h.starts == 0 && env.Tag != h.release {
		return nil
	}
	options, err := h.prepare(env)
	if err != nil {
		h.failure = err
		return nil
	}
	life, output := &life{env: env, earlierWatches: h.proxies[h.cluster].Traffic().Watches}, env.Output()
	options.OnLine = func(line string) {
		life.record(line, output)
		h.output.note(line)
	}
	stopClock := func() {}
	if h.program.onWorldClock {
		if life.clock, h.failure = worldclock.New(); h.failure != nil {
			return nil
		}
		options.Files, options.OnLine, stopClock = []*os.File{life.clock.Commands}, life.clock.Filter(options.OnLine), life.clock.Close
	}
	engine := h.bed.Engine
	options.OnExit = func(status string) {
		engine.Post(func() { h.exited(life, status) })
		stopClock()
	}
	if life.process, h.failure = child.Start(options); h.failure != nil {
		stopClock()
		return nil
	}
	h.life = life
	h.starts++
	env.OnStop(func() {
		life.process.Kill()
		stopClock()
		h.life = nil
	})
	if h.program.wallClockBeside != nil && !h.program.onWorldClock {
		h.program.wallClockBeside(env)
	} else if h.program.beside != nil {
		h.program.beside(env)
	}
	return nil
}

// prepare writes the program's files, and fills in its variables.
func (h *host) prepare(env *component.Env) (options child.Options, failed error) {
	expand := func(text string) string {
		expanded, err := h.expand(text)
		failed = errors.Join(failed, err)
		return expanded
	}
	options = child.Options{Path: h.program.Command, Dir: h.dir, Env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "TMPDIR=" + h.dir, "KUBECONFIG=" + h.kubeconfigPath(h.cluster),
		"POD_NAME=" + env.Pod(), "POD_NAMESPACE=" + h.component.Namespace,
	}}
	arguments := slices.Concat(h.program.Args, h.program.wallClockArgs)
	if h.program.onWorldClock {
		port, err := h.port("webhook")
		options.Env = append(options.Env, worldclock.Environment(h.bed.Engine.Now(), h.bed.Offset(), port)...)
		arguments, failed = h.program.Args, err
	}
	if h.program.worldArgs != nil {
		more, err := h.program.worldArgs(h)
		arguments, failed = slices.Concat(arguments, more), errors.Join(failed, err)
	}
	for _, argument := range arguments {
		options.Args = append(options.Args, expand(argument))
	}
	for _, name := range slices.Sorted(maps.Keys(h.program.Env)) {
		options.Env = append(options.Env, name+"="+expand(h.program.Env[name]))
	}
	for name, content := range h.program.Files {
		err := writePrivate(filepath.Join(h.dir, name), []byte(expand(content)))
		failed = errors.Join(failed, err)
	}
	return options, failed
}

func (l *life) record(line string, output func(string)) {
	const kept, longest = 10, 300
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines++; l.lines <= mostLines {
		output(line)
	} else if l.lines == mostLines+1 {
		output(fmt.Sprintf("vrepro keeps no more than %d lines of one start", mostLines))
	}
	if fatalLine.MatchString(line) {
		l.tail, l.panicked = nil, kept+1
	}
	if l.panicked != 1 {
		l.tail, l.panicked = append(l.tail[max(0, len(l.tail)-kept+1):], line[:min(len(line), longest)]), max(0, l.panicked-1)
	}
}

func (l *life) lastOutput() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tail) == 0 {
		return "it printed nothing"
	}
	return "its last output:\n  " + strings.Join(l.tail, "\n  ")
}

// exited hands a process that has ended by itself to the container runtime, which restarts it after a back-off.
// One that never got as far as a watch has most likely been given the wrong flags, and has not been tested.
func (h *host) exited(life *life, status string) {
	defer life.env.Stop()
	// To give up without an API server is what controllers do, and the back-off is the answer to it.
	if h.cluster.Link(h.component.Name, "").Down() && status == "exit status 1" {
		return
	}
	account := fmt.Sprintf("%s; %s", status, life.lastOutput())
	if h.crashes = append(h.crashes, account); h.proxies[h.cluster].Traffic().Watches == 0 {
		h.failure = fmt.Errorf("it crashed before it had opened a watch, with %s", account)
	}
}

// cannotRun returns why the process cannot be tested, or nil.
func (h *host) cannotRun() error {
	if h.failure == nil {
		return nil
	}
	err := fmt.Errorf("the real %s, %s, cannot run: %w", h.component.Name, cmp.Or(h.program.Version, h.program.Command), h.failure)
	if lacking := h.report().Lacking; len(lacking) > 0 {
		return fmt.Errorf("%w\nthe world lacks what it needs: %s", err, strings.Join(lacking, "; "))
	}
	return err
}

// starting reports whether the process has yet to get ready, and could.
func (h *host) starting(ctx context.Context) bool {
	life := h.life
	switch {
	case life == nil || !life.ready.IsZero():
		return false
	case h.cluster.Link(h.component.Name, "").Down():
		life.awaited = time.Time{}
		return false
	case life.awaited.IsZero():
		life.awaited = time.Now()
	}
	err := h.checkReady(ctx)
	switch {
	case err == nil:
		life.ready = time.Now()
	case time.Since(life.awaited) > readyLimit:
		h.failure = h.notReady(ctx)
	}
	return err != nil
}

func (h *host) notReady(ctx context.Context) error {
	return fmt.Errorf("it is not ready after %s: %w; %s", readyLimit, h.checkReady(ctx), h.life.lastOutput())
}

func (h *host) checkReady(ctx context.Context) error {
	if h.proxies[h.cluster].Traffic().Watches == h.life.earlierWatches {
		return errors.New("it has opened no watch with its kubeconfig")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if len(h.program.Webhooks) > 0 {
		address, _ := h.expand(webhookAddress) // The port was chosen at the takeover.
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("it does not listen on $(port:webhook): %w", err)
		}
		_ = connection.Close()
	}
	// Its readiness may depend on vCenter.
	if h.program.Ready == "" || h.vcenter.Condition() != netfault.Healthy {
		return nil
	}
	address, err := h.expand(h.program.Ready)
	if err = errors.Join(err, checkLoopbackURL(address)); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := h.probe.Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", address, response.Status)
	}
	return nil
}

// lastActive returns when the process was last seen at work.
func (h *host) lastActive() (last time.Time) {
	if h.life == nil {
		return last
	}
	// Controllers poll for their caches to fill, and are silent meanwhile.
	const warmUp = time.Second
	last = h.life.ready.Add(warmUp)
	working := h.vcenter.Busy() || h.life.process.Runnable()
	for _, link := range h.proxies {
		traffic := link.Traffic()
		working, last = working || traffic.InFlight > 0, latest(last, traffic.Last)
	}
	if working {
		return latest(last, time.Now())
	}
	return last
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
