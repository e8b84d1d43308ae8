package real

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim/real/capimanager"
	"github.com/vrepro/vrepro/internal/sim/real/kubeadm"
)

const (
	kubeadmBootstrap    = "kubeadm-bootstrap"
	kubeadmControlPlane = "kubeadm-control-plane"
	capiMetricsAddress  = "127.0.0.1:$(port:metrics)"
)

func clusterAPI() []Program {
	core := clusterAPIManager("capi", "core", "ClusterTopology=true")
	core.CRDs = capimanager.CRDs()
	return []Program{core}
}

// The providers watch MachinePools only if they are told to, and a world has none.
func bootstrapProvider() []Program {
	return []Program{clusterAPIManager(kubeadmBootstrap, "bootstrap/kubeadm", "MachinePool=false")}
}

func controlPlaneProvider() []Program {
	return []Program{clusterAPIManager(kubeadmControlPlane, "controlplane/kubeadm", "ClusterTopology=true,MachinePool=false")}
}

// clusterAPIManager is the program in a folder of Cluster API's module. Its webhook server cannot be turned off, but gets
// no calls: the management cluster already has the same code behind its webhooks.
func clusterAPIManager(component, folder, gates string) Program {
	return Program{
		Component: component,
		Version:   binaries.ClusterAPIVersion,
		Args: []string{
			"--kubeconfig=$(kubeconfig)", "--feature-gates=" + gates,
			// A migration would rewrite CRDs that later worlds use.
			"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
			"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)", "--health-addr=" + healthAddress,
			"--diagnostics-address=" + capiMetricsAddress, "--insecure-diagnostics",
		},
		// Its heap is small.
		Env:   map[string]string{"GOGC": "400"},
		Ready: "http://" + healthAddress + "/readyz",
		provision: func(ctx context.Context, progress io.Writer) (string, error) {
			return binaries.ClusterAPI(component, folder).Build(ctx, binaries.Options{Progress: progress})
		},
		onWorldClock: true,
		// The rate limit makes each object wait 1 to 15 s between reconciles, during which the manager looks idle.
		wallClockArgs: []string{"--feature-gates=ReconcilerRateLimiting=false"},
		busy:          capiIsBusy,
	}
}

// capiIsBusy asks the manager's work queues. One that does not answer is taken to be busy.
func capiIsBusy(ctx context.Context, h *host) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	address, _ := h.expand(capiMetricsAddress) // The port was chosen at the start.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return true
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := h.probe.Do(request)
	if err != nil {
		return true
	}
	defer func() { _ = response.Body.Close() }()
	return capimanager.Busy(response.Body)
}

func (p Program) isKubeadmProvider() bool {
	return p.Component == kubeadmBootstrap || p.Component == kubeadmControlPlane
}

// completeKubeadm comes before the fake stops, so that a real provider never sees a cluster that is incomplete.
func (r *Runner) completeKubeadm(ctx context.Context, program Program) (err error) {
	if program.isKubeadmProvider() && r.kubeadm == nil {
		if r.kubeadm, err = kubeadm.Start(r.bed); err != nil {
			return err
		}
		if err = r.world.AddStaticPods(kubeadm.StaticPods()); err != nil {
			return err
		}
		_, err = r.Run(ctx, kubeadm.StartTime, func() bool { return false })
	}
	if program.Component == kubeadmControlPlane {
		r.kubeadm.LeaveAuthorities()
	}
	return err
}
