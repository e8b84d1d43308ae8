package binaries

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vrepro/vrepro/internal/worldclock"
)

// ClusterAPIVersion is the release of the managers that ClusterAPI builds.
const ClusterAPIVersion = "v1.14.2"

const (
	clusterAPIModule = "sigs.k8s.io/cluster-api"
	// managerName is upstream's. The API server names a client's field manager after its program.
	managerName = "manager"
)

//go:generate ../../hack/pin-cluster-api.sh

// The pin holds the versions to build with. Under their usual names its files would be a module, which cannot be embedded.
var (
	//go:embed clusterapi.mod
	clusterAPIMod []byte
	//go:embed clusterapi.sum
	clusterAPISum []byte
)

// BuiltIn is a program that is built from a pinned Go module, for the world's clock.
type BuiltIn struct {
	Name, Version string
	// main is the file in the module that is the whole main package, and output is the program's file name.
	module, main, output string
	mod, sum             []byte
	stamp                string
}

// ClusterAPI is the manager in a folder of Cluster API's module, such as core.
func ClusterAPI(name, folder string) BuiltIn {
	return BuiltIn{
		Name: name, Version: ClusterAPIVersion, module: clusterAPIModule, main: folder + "/main.go", output: managerName,
		mod: clusterAPIMod, sum: clusterAPISum, stamp: "-X " + clusterAPIModule + "/version.gitVersion=" + ClusterAPIVersion,
	}
}

// Kubernetes is the program of that name, whose main package is the one file under its folder in cmd.
func Kubernetes(name, file string) BuiltIn {
	return BuiltIn{
		Name: name, Version: "v" + builtVersion, module: "k8s.io/kubernetes", main: "cmd/" + name + "/" + file, output: name,
		mod: kubernetesMod, sum: kubernetesSum, stamp: kubernetesStamp(),
	}
}

// Build returns the program's path. The first call builds it into the cache, which needs the go command.
// When several processes call it together, one builds and the others wait.
func (b BuiltIn) Build(ctx context.Context, opts Options) (string, error) {
	opts = opts.withDefaults()
	// The name covers all that goes into the build, so that versions of vrepro can share a cache.
	recipe := sha256.Sum256(append(worldclock.Digest(), b.mod...))
	store, err := newCache(opts, fmt.Sprintf("%s-%s-%x", b.Name, b.Version, recipe[:4]))
	if err != nil {
		return "", err
	}
	return filepath.Join(store.dir, b.output), store.ensure(ctx, opts.Progress, func() error {
		goCommand, err := findGo(opts, b.Name)
		if err != nil {
			return err
		}
		fmt.Fprintf(opts.Progress, "Building %s %s into %s. This happens once, and can take some minutes.\n", b.Name, b.Version, store.dir)
		err = store.fill(func(dest, scratch string) error {
			return b.compile(ctx, goModule{command: goCommand, dir: scratch}, dest)
		})
		if err != nil {
			return fmt.Errorf("building %s %s: %w", b.Name, b.Version, err)
		}
		return nil
	})
}

func (b BuiltIn) compile(ctx context.Context, module goModule, dest string) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	if err := module.pin(b.mod, b.sum); err != nil {
		return err
	}
	upstream, err := module.download(ctx, b.module)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(upstream, b.main))
	if err != nil {
		return err
	}
	// No overlay can add to a package in the module cache.
	if err := module.write("main.go", source); err != nil {
		return err
	}
	return module.buildForWorldClock(ctx, module.dir, filepath.Join(dest, b.output), b.stamp)
}
