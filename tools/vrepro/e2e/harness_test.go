package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var vrepro string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "vrepro-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	vrepro = filepath.Join(dir, "vrepro")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", vrepro, "..").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building vrepro: %v\n%s", err, output))
	}
	// Each world keeps about one core busy and takes a gigabyte. The command line can still ask for more.
	_ = flag.Set("test.parallel", "2")
	m.Run()
}

// terminal runs commands in a directory of its own, which also takes their temporary files and state.
type terminal struct {
	t   testing.TB
	dir string
	// env and user, if set, replace the test's own.
	env  []string
	user *syscall.Credential
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTerminal(t testing.TB) *terminal {
	// The space shows up any path that is not quoted.
	dir := filepath.Join(t.TempDir(), "my work")
	if err := os.MkdirAll(filepath.Join(dir, "tmp"), 0o700); err != nil {
		t.Fatal(err)
	}
	return &terminal{t: t, dir: dir}
}

// on returns the terminal for use in a subtest.
func (term *terminal) on(t testing.TB) *terminal { return &terminal{t: t, dir: term.dir} }

func (term *terminal) path(name string) string { return filepath.Join(term.dir, name) }

// command sources the lab's environment, if there is a lab.
func (term *terminal) command(script string) *exec.Cmd {
	command := exec.Command("bash", "-c", "if [ -f lab/env ]; then . lab/env; fi; "+script)
	command.Dir = term.dir
	command.Env = append(os.Environ(),
		"PATH="+filepath.Dir(vrepro)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"TMPDIR="+term.path("tmp"), "XDG_STATE_HOME="+term.path("state"), "KUBECACHEDIR="+term.path("kubectl-cache"),
		"VREPRO_LAB="+term.path("lab"), "KUBECONFIG="+term.path("no-kubeconfig"), "GOVC_URL=")
	command.Env, command.SysProcAttr = append(command.Env, term.env...), &syscall.SysProcAttr{Credential: term.user}
	return command
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit status %d\n%s%s", o.status, o.stdout, o.stderr)
}

func (term *terminal) try(script string) outcome {
	term.t.Helper()
	var stdout, stderr bytes.Buffer
	command := term.command(script)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		term.t.Fatal(err)
	}
	return outcome{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// exits wants the status, and output that matches each pattern. It returns the standard output.
func (term *terminal) exits(status int, script string, patterns ...string) string {
	term.t.Helper()
	got := term.try(script)
	if got.status != status {
		term.t.Fatalf("$ %s\nwant exit status %d, got %s", script, status, got)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(got.stdout + got.stderr) {
			term.t.Errorf("$ %s\nwant output that matches %s, got %s", script, pattern, got)
		}
	}
	return strings.TrimSpace(got.stdout)
}

func (term *terminal) run(script string, patterns ...string) string {
	term.t.Helper()
	return term.exits(0, script, patterns...)
}

func (term *terminal) write(name, content string) {
	term.t.Helper()
	if err := os.WriteFile(term.path(name), []byte(content), 0o600); err != nil {
		term.t.Fatal(err)
	}
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// up starts a lab that lasts as long as the test.
func up(t testing.TB, arguments string) *terminal {
	t.Helper()
	term := newTerminal(t)
	t.Cleanup(func() { term.try("vrepro down") })
	term.run("vrepro up --detach "+arguments, `^  \. .*/lab/env'$`)
	return term
}

// pid is the lab's process.
func (term *terminal) pid() int {
	return decode[struct{ PID int }](term.t, term.run("cat lab/lab.json")).PID
}

// children lists the processes of the terminal's control planes, as "PID COMMAND".
func (term *terminal) children() (lines []string) {
	term.t.Helper()
	listing, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,args=").Output()
	if err != nil {
		term.t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		if strings.Contains(line, term.path("tmp")+"/vrepro-plane-") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// await waits for something that happens in real time.
func await(t testing.TB, limit time.Duration, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("%s did not happen within %s", what, limit)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// background starts a command, whose output goes to a file.
func (term *terminal) background(script, output string) *exec.Cmd {
	term.t.Helper()
	term.write(output, "")
	command := term.command("exec " + script + " >" + output + " 2>&1")
	if err := command.Start(); err != nil {
		term.t.Fatal(err)
	}
	term.t.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

func (term *terminal) read(name string) string {
	content, _ := os.ReadFile(term.path(name))
	return string(content)
}

func (term *terminal) awaitOutput(output, text string) {
	term.t.Helper()
	await(term.t, 3*time.Minute, fmt.Sprintf("%q in %s", text, output), func() bool { return strings.Contains(term.read(output), text) })
}

// tiny is a scenario that starts quickly.
const tiny = `formatVersion: 1
name: tiny
params: {nodes: 1}
world:
  flavour: plain
  clusters: [{name: a, namespace: b, version: v1.33.1, controlPlane: {replicas: 1}}]
arms:
- {kind: reproduce, steps: [expect: {that: {the count is right: workload.nodes.size() == $(nodes)}}]}
- {kind: control, name: slow, steps: [script: touch "$TMPDIR/started"; sleep 600, expect: {that: {it is healthy: healthy}}]}
`
