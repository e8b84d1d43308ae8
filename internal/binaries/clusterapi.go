package binaries

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// ClusterAPIVersion is the release that ClusterAPIManager builds.
const ClusterAPIVersion = "v1.14.2"

const (
	clusterAPIModule = "sigs.k8s.io/cluster-api"
	// managerName is upstream's. The API server names a client's field manager after its program.
	managerName = "manager"
	// buildTimeout allows for downloading and compiling all of Kubernetes' client libraries on a small machine.
	buildTimeout = time.Hour

	// Upstream's webhook server listens on every interface, and no flag changes that.
	webhookOptions  = "webhook.Options{"
	loopbackOptions = webhookOptions + `Host: "127.0.0.1",`
)

//go:generate ../../hack/pin-cluster-api.sh

// The pin holds the versions to build with. Under their usual names its files would be a module, which cannot be embedded.
var (
	//go:embed clusterapi.mod
	clusterAPIMod []byte
	//go:embed clusterapi.sum
	clusterAPISum []byte
)

// ClusterAPIManager returns the path of Cluster API's core manager. The first call builds it from its Go module
// into the cache, which needs the go command. It differs from upstream's only in serving webhooks on 127.0.0.1.
// When several processes call it together, one builds and the others wait.
func ClusterAPIManager(ctx context.Context, opts Options) (string, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	store, err := managerCache(cmp.Or(opts.CacheDir, opts.Getenv("VREPRO_CACHE_DIR")))
	if err != nil {
		return "", err
	}
	manager := filepath.Join(store.dir, managerName)
	// Looking before locking lets a read-only cache work.
	if checkExecutable(manager) == nil {
		return manager, nil
	}
	unlock, err := store.lock(ctx, opts.Progress)
	if err != nil {
		return "", err
	}
	defer unlock()
	if checkExecutable(manager) == nil {
		return manager, nil
	}
	goCommand, ok := lookPath("go", opts.Getenv("PATH"))
	if !ok {
		return "", errors.New("building Cluster API's manager needs the go command on PATH; install Go from https://go.dev/dl")
	}
	fmt.Fprintf(opts.Progress, "Building Cluster API %s into %s. This happens once, and can take some minutes.\n", ClusterAPIVersion, store.dir)
	if err := buildManager(ctx, goCommand, store.dir); err != nil {
		return "", fmt.Errorf("building Cluster API %s: %w", ClusterAPIVersion, err)
	}
	return manager, nil
}

// managerCache is named after all that goes into the build, so that versions of vrepro can share a cache.
func managerCache(root string) (cache, error) {
	store, err := newCache(root)
	recipe := sha256.Sum256(append([]byte(loopbackOptions), clusterAPIMod...))
	name := fmt.Sprintf("cluster-api-%s-%x-%s-%s", ClusterAPIVersion, recipe[:4], runtime.GOOS, runtime.GOARCH)
	return cache{dir: filepath.Join(filepath.Dir(store.dir), name)}, err
}

// buildManager puts the manager into dir by a rename, so that it is never seen half written. The caller holds the lock.
func buildManager(ctx context.Context, goCommand, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	// The name is fixed so that the next build sweeps up after one that was killed.
	module := goModule{command: goCommand, dir: dir + ".partial"}
	if err := errors.Join(os.RemoveAll(module.dir), os.MkdirAll(module.dir, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(module.dir) }()
	if err := errors.Join(module.write("go.mod", clusterAPIMod), module.write("go.sum", clusterAPISum)); err != nil {
		return err
	}
	upstream, err := module.download(ctx, clusterAPIModule)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(upstream, "core", "main.go"))
	if err != nil {
		return err
	}
	if bytes.Count(source, []byte(webhookOptions)) != 1 {
		return fmt.Errorf("core/main.go in %s does not configure its webhook server as expected", upstream)
	}
	if err := module.write("main.go", bytes.Replace(source, []byte(webhookOptions), []byte(loopbackOptions), 1)); err != nil {
		return err
	}
	stamp := "-ldflags=-s -w -X " + clusterAPIModule + "/version.gitVersion=" + ClusterAPIVersion
	if _, err := module.run(ctx, "build", "-mod=readonly", "-buildvcs=false", stamp, "-o", managerName, "."); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(module.dir, managerName), filepath.Join(dir, managerName))
}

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
