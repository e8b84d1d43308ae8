package real

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/real/controllermanager"
)

// controllerManager is kube-controller-manager, with the scheduler, in each workload cluster.
func controllerManager() []Program {
	manager := kubernetesProgram("kube-controller-manager", func(set binaries.Set) string { return set.ControllerManager })
	// It creates this directory, by default under /usr.
	manager.Args = append(manager.Args, "--flex-volume-plugin-dir=$(dir)/flex")
	manager.Args = append(manager.Args, controllermanager.Flags()...)
	manager.beside, manager.timers, manager.unfit = controllermanager.Start, controllermanager.Timers, inTreeVolumes
	return append([]Program{manager}, scheduler()...)
}

func scheduler() []Program {
	return []Program{kubernetesProgram("kube-scheduler", func(set binaries.Set) string { return set.Scheduler })}
}

func kubernetesProgram(name string, pick func(binaries.Set) string) Program {
	return Program{
		Component: name, In: component.WorkloadName, Version: "v" + fixtures.KubernetesVersion,
		Args: []string{"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--secure-port=0", "--v=2"},
		provision: func(ctx context.Context, progress io.Writer) (string, error) {
			set, err := binaries.Provision(ctx, binaries.Options{Progress: progress, Getenv: withoutKubeVersion})
			if err == nil && pick(set) == "" {
				err = fmt.Errorf("there is no %[1]s beside %[2]s, and envtest's releases have none; put one of Kubernetes %[3]s there, "+
					"or give --real %[1]s=BINARY, or let vrepro fetch it from conda-forge: put micromamba on PATH, unset "+
					"KUBEBUILDER_ASSETS and use an empty VREPRO_CACHE_DIR", name, set.APIServer, fixtures.KubernetesVersion)
			}
			return pick(set), err
		},
	}
}

// withoutKubeVersion keeps a built-in at the version that its flags and timers are for.
func withoutKubeVersion(name string) string {
	if name == binaries.KubeVersionVariable {
		return ""
	}
	return os.Getenv(name)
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
