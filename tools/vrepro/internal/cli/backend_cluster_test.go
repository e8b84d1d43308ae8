package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
)

// hostCluster stands for a user's. The harness knows only its kubeconfig.
type hostCluster struct {
	client.WithWatch
	config     *rest.Config
	kubeconfig string
	programs   binaries.Set
	plane      *envtest.ControlPlane
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func provisionBinaries(t *testing.T) binaries.Set {
	if testing.Short() {
		t.Skip("it starts a host cluster")
	}
	programs, err := binaries.Provision(t.Context(), binaries.Options{})
	must(t, err)
	return programs
}

// startCluster leaves the API server as clusters have it: with protobuf storage, its watch cache and service accounts.
func startCluster(t *testing.T, changes ...func(*envtest.ControlPlane)) *hostCluster {
	programs := provisionBinaries(t)
	server := &envtest.APIServer{Path: programs.APIServer, StartTimeout: patience}
	server.Configure().Disable("disable-admission-plugins").Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	plane := &envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: programs.Etcd, StartTimeout: patience}}
	for _, change := range changes {
		change(plane)
	}
	must(t, plane.Start())
	t.Cleanup(func() { _ = plane.Stop() })
	admin, err := plane.AddUser(envtest.User{Name: "owner", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1, WarningHandler: rest.NoWarnings{}})
	must(t, err)
	content, err := admin.KubeConfig()
	must(t, err)
	c := &hostCluster{config: admin.Config(), kubeconfig: writeTemp(t, "my cluster", string(content), 0o600), programs: programs, plane: plane}
	c.WithWatch, err = client.NewWithWatch(c.config, client.Options{Scheme: fixtures.NewScheme()})
	must(t, err)
	return c
}

func writeTemp(t *testing.T, name, content string, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), mode))
	return path
}

type outcome struct {
	status int
	output string
}

func (o outcome) String() string { return fmt.Sprintf("exit status %d\n%s", o.status, o.output) }

func (o outcome) expect(t *testing.T, status int, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if o.status != status || !strings.Contains(o.output, part) {
			t.Fatalf("want exit status %d and %q, got %s", status, part, o)
		}
	}
}

func runHosted(ctx context.Context, arguments ...string) outcome {
	var output bytes.Buffer
	status := Run(ctx, append([]string{"run"}, arguments...), Streams{Out: &output, Err: &output})
	return outcome{status, output.String()}
}

func (c *hostCluster) run(ctx context.Context, arguments ...string) outcome {
	return runHosted(ctx, append(arguments, "--backend", "kubeconfig", "--kubeconfig", c.kubeconfig)...)
}
