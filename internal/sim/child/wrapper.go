package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vrepro/vrepro/internal/gogc"
	"github.com/vrepro/vrepro/internal/shell"
)

const exitMark = "vrepro-child-exited "

// wrapper runs a program in the group's directory while somebody holds the lifeline open, reports its exit, and tidies up.
// envtest alone would leave the program running after the harness is killed, and would not notice a crash. Since a world
// sends one request at a time, a second thread would only spin. Timer slack keeps Go's monitor thread from waking every
// 20µs, on Linux. Through env its processes are named sh, so "pkill etcd" finds only the server.
const wrapper = `#!/usr/bin/env /bin/sh
exec 4<>%[1]s 3<%[1]s 4>&-
cd %[3]s || exit
{ echo 1000000 >/proc/self/timerslack_ns; } 2>/dev/null
GOGC=${GOGC:-%[4]d} GOMAXPROCS=1 %[2]s "$@" 3<&- &
child=$!
(read -r _ <&3; trap '' TERM; kill -KILL "$child"; sleep 1; rm -rf %[3]s) >/dev/null 2>&1 &
watcher=$!
wait "$child"
status=$?
kill "$watcher" 2>/dev/null
echo "` + exitMark + `$status" >&2
exit "$status"
`

// Group does for the servers that envtest starts what Start does for a program: they cannot outlive the harness, and
// an exit is reported with its last output. envtest takes only a path, so this is the work of a wrapper script.
type Group struct {
	// Alive is cancelled, with the cause, when a server exits. That ends the others.
	Alive context.Context

	died     context.CancelCauseFunc
	dir      string
	lifeline *os.File
	// outputs are by the path of the wrapper.
	outputs map[string]*os.File
	reading sync.WaitGroup
}

// NewGroup returns one whose servers run in dir, which goes with them even if the harness is killed.
func NewGroup(dir string) (*Group, error) {
	path := filepath.Join(dir, "lifeline")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("making %s: %w", path, err)
	}
	lifeline, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	g := &Group{dir: dir, lifeline: lifeline, outputs: map[string]*os.File{}}
	g.Alive, g.died = context.WithCancelCause(context.Background())
	// An API server that has lost its etcd would hold each request for a minute.
	context.AfterFunc(g.Alive, func() { _ = lifeline.Close() })
	return g, nil
}

// Wrap returns the path to run in place of program, and the file for its standard error.
func (g *Group) Wrap(name, program string) (path string, stderr *os.File, err error) {
	if _, err := exec.LookPath(program); err != nil {
		return "", nil, fmt.Errorf("%s cannot be run: %w", name, err)
	}
	output, stderr, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(g.dir, name)
	g.outputs[path] = stderr
	// A server that has survived its wrapper may hold the pipe open.
	context.AfterFunc(g.Alive, func() { _ = output.SetReadDeadline(time.Now().Add(outputGrace)) })
	g.reading.Go(func() { g.follow(name, output) })
	script := fmt.Sprintf(wrapper, shell.Join(g.lifeline.Name()), shell.Join(program), shell.Join(g.dir), gogc.Percent())
	return path, stderr, shell.WriteFile(path, []byte(script), 0o700)
}

func (g *Group) follow(name string, output *os.File) {
	var tail []string
	readLines(output, func(line string) {
		if _, status, ok := strings.Cut(line, exitMark); ok {
			g.died(fmt.Errorf("%s exited with status %s; its last output:\n  %s", name, status, strings.Join(tail, "\n  ")))
		}
		tail = append(tail[max(0, len(tail)-7):], line[:min(len(line), 300)])
	})
	_ = output.Close()
	g.died(fmt.Errorf("%s was killed, with the shell that ran it", name))
}

// Started lets the end of a server's output count as its death. Before, envtest ends etcd that way when the API server
// fails to come up, and that would hide the cause.
func (g *Group) Started() {
	for _, stderr := range g.outputs {
		_ = stderr.Close()
	}
}

// Diagnose reports the exit of a server that cannot even print its version. envtest first asks each for its flags,
// and does not say why that failed.
func (g *Group) Diagnose() {
	for path, stderr := range g.outputs {
		if output, err := exec.Command(path, "--version").CombinedOutput(); err != nil && g.Alive.Err() == nil {
			_, _ = stderr.Write(output)
		}
	}
}

// Cancel ends the servers, and does not wait.
func (g *Group) Cancel() { g.died(context.Canceled) }

// Kill returns once they have gone.
func (g *Group) Kill() {
	g.Cancel()
	g.Started()
	g.reading.Wait()
}
