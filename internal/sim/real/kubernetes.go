package real

import (
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/real/controllermanager"
)

// controllerManager is kube-controller-manager, with the scheduler, in each workload cluster.
func controllerManager() []Program {
	manager := kubernetesProgram(binaries.Kubernetes("kube-controller-manager", "controller-manager.go"))
	// It creates this directory, by default under /usr.
	manager.Args = append(manager.Args, "--flex-volume-plugin-dir=$(dir)/flex", controllermanager.ControllersFlag())
	manager.beside, manager.unfit = controllermanager.Start, inTreeVolumes
	manager.wallClockArgs, manager.wallClockBeside = controllermanager.WallClockFlags(), controllermanager.StartOnWallClock
	manager.timers, manager.shortestJump = controllermanager.Timers, controllermanager.ShortestJump
	return append([]Program{manager}, scheduler()...)
}

func scheduler() []Program {
	return []Program{kubernetesProgram(binaries.Kubernetes("kube-scheduler", "scheduler.go"))}
}

func kubernetesProgram(built binaries.BuiltIn) Program {
	return Program{
		Component: built.Name, In: component.WorkloadName, Version: built.Version,
		Args: []string{"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--secure-port=0", "--v=2"},
		provision: func(ctx context.Context, progress io.Writer) (string, error) {
			return built.Build(ctx, binaries.Options{Progress: progress})
		},
		onWorldClock: true,
		worldArgs: func(h *host) ([]string, error) {
			if h.program.Version != built.Version {
				return nil, nil // A build of the user's may not know the flag.
			}
			plane := h.cluster.Mirror.Plane()
			server, err := discovery.NewDiscoveryClientForConfigAndClient(plane.Config, plane.HTTP)
			if err != nil {
				return nil, err
			}
			served, err := server.ServerVersion()
			if err != nil {
				return nil, fmt.Errorf("asking the API server for its version: %w", err)
			}
			flag, err := emulationFlag(built.Version, served.GitVersion)
			return []string{flag}, err
		},
	}
}

// emulationFlag has a program behave as the API server's release, or as the nearest that it can. It then watches no
// kind and sets no field that is too new for that server.
func emulationFlag(program, server string) (string, error) {
	const reach = 3
	served, err := version.ParseGeneric(server)
	if err != nil {
		return "", fmt.Errorf("the API server's version: %w", err)
	}
	own := version.MustParseGeneric(program).Minor()
	return fmt.Sprintf("--emulated-version=1.%d", min(max(served.Minor(), own-reach), own)), nil
}

func inTreeVolumes(world fixtures.World) string {
	for _, cluster := range world.Clusters {
		for _, workload := range cluster.Workloads {
			if world.Flavour == fixtures.Plain && workload.Volumes > 0 {
				return "a plain world's volumes need the in-tree vSphere plugin, which the real kube-controller-manager no longer has"
			}
		}
	}
	return ""
}
