package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/loopback"
)

const patience = 2 * time.Minute

func kubeconfigFor(t *testing.T, server string) string {
	return writeTemp(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a,
contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server), 0o600)
}

// closedPort is a port of the test's own on which nothing listens.
func closedPort(t *testing.T) string {
	port, reservation, err := loopback.ReservePort()
	must(t, err)
	t.Cleanup(func() { _ = reservation.Close() })
	return fmt.Sprint("http://127.0.0.1:", port)
}

func TestBadUsage(t *testing.T) {
	usual := kubeconfigFor(t, closedPort(t))
	t.Setenv("KUBECONFIG", usual)
	t.Setenv("PATH", t.TempDir())
	for want, arguments := range map[string][]string{
		`"kind"`:                       {"--backend", "kidn"},
		"needs --kubeconfig FILE":      {"--backend", "kubeconfig"},
		"--kubeconfig needs --backend": {"--backend", "kind", "--kubeconfig", usual},
		"--webhook-address needs":      {"--webhook-address", "127.0.0.1"},
		"one arm at a time":            {"--backend", "kind", "--parallel", "2"},
		"could not follow the clock":   {"--backend", "kind", "--real", "capi"},
		"give no scheme and no port":   {"--backend", "kind", "--webhook-address", "localhost:80"},
		"give one address":             {"--backend", "kind", "--webhook-address", "0.0.0.0"},
		"no such file":                 {"--backend", "kubeconfig", "--kubeconfig", usual + ".missing"},
		"has no current-context":       {"--backend", "kubeconfig", "--kubeconfig", writeTemp(t, "empty", "", 0o600)},
		"no server found":              {"--backend", "kubeconfig", "--kubeconfig", kubeconfigFor(t, "")},
	} {
		runHosted(t.Context(), append(arguments, "cluster-paused")...).expect(t, exitUsage, want)
	}
}

func TestAClusterThatDoesNotAnswer(t *testing.T) {
	server := closedPort(t)
	runHosted(t.Context(), "cluster-paused", "--backend", "kubeconfig", "--kubeconfig", kubeconfigFor(t, server)).
		expect(t, exitHarness, "reading the cluster at "+server)
}

func TestKindWithoutAnEngine(t *testing.T) {
	// The binaries are found first, which may need the usual PATH.
	provisionBinaries(t)
	t.Setenv("PATH", t.TempDir())
	runHosted(t.Context(), "cluster-paused", "--backend", "kind").expect(t, exitHarness, "needs a working container engine", "PATH has none")

	t.Setenv("PATH", filepath.Dir(writeTemp(t, "docker", `#!/bin/sh
[ "$1" = -v ] && echo "Docker version 28.0.0" && exit
echo "the daemon is not running" >&2
exit 1
`, 0o700)))
	runHosted(t.Context(), "cluster-paused", "--backend", "kind").expect(t, exitHarness, "needs a working container engine", "the daemon is not running")

	t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "podman")
	runHosted(t.Context(), "cluster-paused", "--backend", "kind").expect(t, exitHarness, "needs a working container engine", `command "podman `)
}

// mark runs the command that the refusal prints.
func (c *hostCluster) mark(t *testing.T) {
	refusal := c.run(t.Context(), "cluster-paused")
	refusal.expect(t, exitUsage, "not marked as disposable", "\n  kubectl --kubeconfig ")
	command := exec.Command("sh", "-c", refusal.output[strings.LastIndex(refusal.output, "kubectl --kubeconfig "):])
	command.Env = []string{"PATH=" + filepath.Dir(c.programs.Kubectl) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func definition(group, plural, kind string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}
}

// Each obstacle is checked before those that precede it here, so none has to be removed.
func TestRefusedClusters(t *testing.T) {
	c, ctx := startCluster(t), t.Context()
	c.mark(t)
	lock := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "vrepro"}}
	if err := c.Get(ctx, client.ObjectKeyFromObject(lock), lock); !apierrors.IsNotFound(err) {
		t.Fatalf("looking for a lock on an unmarked cluster gave %v, want none", err)
	}
	lock.Labels = map[string]string{"vrepro.io/made": "true"}
	lock.Spec = coordinationv1.LeaseSpec{HolderIdentity: new("process 7"), RenewTime: new(metav1.NewMicroTime(time.Now().Add(time.Hour)))}

	for _, obstacle := range []struct {
		object client.Object
		want   string
	}{
		{lock, "another run uses it: process 7"},
		{&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: "csi.vsphere.vmware.com"}}, "csidrivers/csi.vsphere.vmware.com"},
		{definition("cluster.x-k8s.io", "machinepools", "MachinePool"), "kinds of its own (machinepools.cluster.x-k8s.io)"},
		{definition("vmoperator.vmware.com", "virtualmachines", "VirtualMachine"), "virtualmachines.vmoperator.vmware.com"},
	} {
		must(t, c.Create(ctx, obstacle.object))
		c.run(ctx, "cluster-paused").expect(t, exitUsage, obstacle.want)
		must(t, c.Get(ctx, client.ObjectKeyFromObject(obstacle.object), obstacle.object))
	}
	var definitions apiextensionsv1.CustomResourceDefinitionList
	must(t, c.List(ctx, &definitions))
	if len(definitions.Items) != 2 {
		t.Errorf("a refused cluster has %d definitions, want its own 2", len(definitions.Items))
	}
}
