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
	"strings"
	"time"
)

// buildTimeout allows for downloading and compiling Kubernetes on a small machine.
const buildTimeout = time.Hour

// goModule is a throwaway main module.
type goModule struct {
	command, dir string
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

func (m goModule) build(ctx context.Context, mainPackage, output, linkerFlags string) error {
	_, err := m.run(ctx, "build", "-mod=readonly", "-buildvcs=false", "-ldflags=-s -w "+linkerFlags, "-o", output, mainPackage)
	return err
}
