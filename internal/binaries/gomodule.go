package binaries

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/worldclock"
)

// buildTimeout allows for downloading and compiling Kubernetes on a small machine.
const buildTimeout = time.Hour

// goModule is a main module, and the go command that builds it.
type goModule struct {
	command, dir string
	env          []string
}

func findGo(opts Options, what string) (string, error) {
	command, ok := lookPath("go", opts.Getenv("PATH"))
	if !ok {
		return "", fmt.Errorf("building %s needs the go command on PATH; install Go from https://go.dev/dl", what)
	}
	return command, nil
}

func (m goModule) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(m.dir, name), content, 0o644)
}

// run keeps the user's proxy and caches, but not a workspace or another target platform. It returns the standard
// output even when the command fails.
func (m goModule) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, m.command, args...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = m.dir, &stderr, time.Second
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GO111MODULE=on", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.Env = append(cmd.Env, m.env...)
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("go %s: %w: %s", args[0], cmp.Or(ctx.Err(), err), cmp.Or(strings.TrimSpace(stderr.String()), "no output"))
	}
	return output, err
}

// download returns the folder that holds a dependency's source, checked against go.sum.
func (m goModule) download(ctx context.Context, path string) (string, error) {
	output, err := m.run(ctx, "mod", "download", "-json", path)
	var module struct{ Dir, Error string }
	decodeErr := json.Unmarshal(output, &module)
	if module.Error != "" {
		return "", fmt.Errorf("go mod download: %s", module.Error)
	}
	return module.Dir, cmp.Or(err, decodeErr)
}

func (m goModule) pin(mod, sum []byte) error {
	return errors.Join(m.write("go.mod", mod), m.write("go.sum", sum))
}

// modFlag keeps the go command from writing go.mod or go.sum, whatever GOFLAGS says.
func (m goModule) modFlag() string {
	if _, err := os.Stat(filepath.Join(m.dir, "vendor", "modules.txt")); err == nil {
		return "-mod=vendor"
	}
	return "-mod=readonly"
}

func (m goModule) build(ctx context.Context, mainPackage, output, linkerFlags string, flags ...string) error {
	common := []string{"build", m.modFlag(), "-buildvcs=false", "-ldflags=-s -w " + linkerFlags, "-o", output}
	_, err := m.run(ctx, slices.Concat(common, flags, []string{mainPackage})...)
	return err
}

// buildForWorldClock is build with the overlay of package worldclock.
func (m goModule) buildForWorldClock(ctx context.Context, mainDir, output, linkerFlags string, flags ...string) error {
	settings, err := m.run(ctx, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return err
	}
	release, installed, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	if err := worldclock.CheckGo(release); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(output), "overlay-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	// A toolchain that Go has downloaded lies in the module cache, where no overlay may reach.
	goroot := filepath.Join(work, "go")
	if err := os.Symlink(installed, goroot); err != nil {
		return err
	}
	overlay, err := worldclock.WriteOverlay(work, goroot, mainDir)
	if err != nil {
		return err
	}
	m.command, m.env = filepath.Join(goroot, "bin", "go"), []string{"GOROOT=" + goroot, "GOTOOLCHAIN=local", "CGO_ENABLED=0"}
	// -trimpath lets checkouts in different folders share what is compiled.
	return m.build(ctx, mainDir, output, linkerFlags, append(flags, "-overlay="+overlay, "-trimpath", "-gcflags=all=-dwarf=false")...)
}
