package sim

import (
	"context"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/kube"
	"github.com/vrepro/vrepro/sim/internal/capimanager"
)

const capiMetricsAddress = "127.0.0.1:$(port:metrics)"

// realCAPI is Cluster API's core manager. The bootstrap and control plane providers stay fakes. Its webhook server
// cannot be turned off, but gets no calls: the management cluster already has the same code behind its webhooks.
func realCAPI() []Real {
	return []Real{{
		Component: "capi",
		Version:   binaries.ClusterAPIVersion,
		Args: []string{
			"--kubeconfig=$(kubeconfig)",
			// The rate limit makes each object wait 1 to 15 s of wall time between reconciles, during which the
			// manager looks idle while the clock jumps.
			"--feature-gates=ClusterTopology=true,ReconcilerRateLimiting=false",
			// A migration would rewrite CRDs that later worlds use.
			"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
			"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)",
			"--health-addr=127.0.0.1:$(port:health)",
			"--diagnostics-address=" + capiMetricsAddress, "--insecure-diagnostics",
		},
		// Each jump makes it reconcile everything, and its heap is small.
		Env:   map[string]string{"GOGC": "400"},
		Ready: "http://127.0.0.1:$(port:health)/readyz",
		CRDs:  capimanager.CRDs(),
		provision: func(ctx context.Context, progress io.Writer) (string, error) {
			return binaries.ClusterAPIManager(ctx, binaries.Options{Progress: progress})
		},
		setUp: shareKubeconfigs,
		busy:  capiIsBusy,
	}}
}

// shareKubeconfigs does a control plane provider's part. It does so ahead of time, even for a cluster that is yet
// to be created, because the manager waits 30 s of wall time after each failure to connect.
func shareKubeconfigs(ctx context.Context, h *realHost) error {
	c := clientOf(h.cluster)
	for _, workload := range h.world.site.Workloads {
		secret := capimanager.KubeconfigSecret(workload.Key, h.kubeconfig(workload))
		var err error
		if present := kube.Find[corev1.Secret](c, secret.Namespace, secret.Name); present != nil {
			present.Labels, present.Data = secret.Labels, secret.Data
			err = c.Save(ctx, present)
		} else if namespace := kube.Find[corev1.Namespace](c, "", secret.Namespace); namespace != nil && namespace.DeletionTimestamp == nil {
			err = c.Create(ctx, secret)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// capiIsBusy asks the manager's work queues. One that does not answer is taken to be busy.
func capiIsBusy(ctx context.Context, h *realHost) bool {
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
