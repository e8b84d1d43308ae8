package real

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/sim/real/capimanager"
)

// builtIns lists the programs that are provisioned on demand, by the component that asks for them.
func builtIns() map[string]func() []Program {
	return map[string]func() []Program{"capi": clusterAPI, "kube-controller-manager": controllerManager, "kube-scheduler": scheduler}
}

const capiMetricsAddress = "127.0.0.1:$(port:metrics)"

// clusterAPI is Cluster API's core manager. The bootstrap and control plane providers stay fakes. Its webhook server
// cannot be turned off, but gets no calls: the management cluster already has the same code behind its webhooks.
func clusterAPI() []Program {
	return []Program{{
		Component: "capi",
		Version:   binaries.ClusterAPIVersion,
		Args: []string{
			"--kubeconfig=$(kubeconfig)",
			"--feature-gates=ClusterTopology=true",
			// A migration would rewrite CRDs that later worlds use.
			"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
			"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)",
			"--health-addr=127.0.0.1:$(port:health)",
			"--diagnostics-address=" + capiMetricsAddress, "--insecure-diagnostics",
		},
		// Its heap is small.
		Env:   map[string]string{"GOGC": "400"},
		Ready: "http://127.0.0.1:$(port:health)/readyz",
		CRDs:  capimanager.CRDs(),
		provision: func(ctx context.Context, progress io.Writer) (string, error) {
			return binaries.ClusterAPI("capi", "core").Build(ctx, binaries.Options{Progress: progress})
		},
		onWorldClock: true,
		// The rate limit makes each object wait 1 to 15 s between reconciles, during which the manager looks idle.
		wallClockArgs: []string{"--feature-gates=ReconcilerRateLimiting=false"},
		busy:          capiIsBusy,
	}}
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

const capvCredentialsFlag = "--credentials-file=$(dir)/credentials.yaml"

func capvCredentials() map[string]string {
	return map[string]string{"credentials.yaml": "username: $(vcenterUsername)\npassword: $(vcenterPassword)\n"}
}

// capvBinary has the flags of those releases of CAPV that have both --diagnostics-address and --keep-alive-duration.
func capvBinary(command string) Program {
	return Program{Component: "capv", Command: command, Files: capvCredentials(), Ready: "http://" + healthAddress + "/readyz", Args: []string{
		"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--health-addr=" + healthAddress, "--diagnostics-address=0",
		"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)",
		capvCredentialsFlag, "--enable-keep-alive=true", "--keep-alive-duration=$(scaled:5m)",
	}}
}
