package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/vrepro/vrepro/internal/scratch"
	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/controlplane/hostcluster"
)

// desktopAddress leads from a container to the loopback of the machine that the engine's virtual machine runs on.
const desktopAddress = "host.docker.internal"

// createKind returns a new cluster, which its Release deletes. It leaves the user's own kubeconfig alone.
func createKind(ctx context.Context, address string, progress io.Writer) (_ sim.Backend, err error) {
	provider, err := findEngine()
	if err != nil {
		return sim.Backend{}, err
	}
	dir, err := scratch.New("kind")
	if err != nil {
		return sim.Backend{}, err
	}
	name := "vrepro-" + strings.ToLower(rand.Text()[:8])
	host := sim.Backend{Kubeconfig: filepath.Join(dir.Path, "kubeconfig"), WebhookAddress: address}
	host.Release = func() error {
		fmt.Fprintf(progress, "Deleting the kind cluster %s\n", name)
		if err := errors.Join(withOutput(provider.Delete(name, host.Kubeconfig)), dir.Remove()); err != nil {
			return fmt.Errorf("the kind cluster %[1]s may be left, which \"kind delete cluster --name %[1]s\" removes: %[2]w", name, err)
		}
		return nil
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, host.Release())
		}
	}()
	fmt.Fprintf(progress, "Creating the kind cluster %s\n", name)
	// No pod of a world runs, so the node need not be ready.
	if err := provider.Create(name, cluster.CreateWithKubeconfigPath(host.Kubeconfig)); err != nil {
		return host, fmt.Errorf("creating a kind cluster: %w", withOutput(err))
	}
	if address == "" {
		if host.WebhookAddress, err = addressFrom(ctx, provider, name); err != nil {
			return host, fmt.Errorf("finding this machine's address from the kind cluster (--webhook-address gives it): %w", err)
		}
	}
	return host, hostcluster.MarkDisposable(ctx, host.Kubeconfig)
}

func findEngine() (*cluster.Provider, error) {
	const advice = "--backend kind needs a working container engine (docker, nerdctl or podman)"
	engine, err := chooseEngine()
	if err != nil {
		return nil, errors.New(advice + ", and PATH has none; the default backend, envtest, needs none")
	}
	provider := cluster.NewProvider(engine)
	// Detection only asks the client for its version.
	if _, err := provider.List(); err != nil {
		return nil, fmt.Errorf("%s, and the one on PATH does not answer: %w", advice, withOutput(err))
	}
	return provider, nil
}

// chooseEngine chooses as the kind command does, so that it finds a cluster that is left. kind's API reads no variable.
func chooseEngine() (cluster.ProviderOption, error) {
	switch name := os.Getenv("KIND_EXPERIMENTAL_PROVIDER"); name {
	case "docker":
		return cluster.ProviderWithDocker(), nil
	case "podman":
		return cluster.ProviderWithPodman(), nil
	case "nerdctl", "nerdctl.lima", "finch":
		return cluster.ProviderWithNerdctl(name), nil
	}
	return cluster.DetectNodeProvider()
}

// withOutput adds what a failed command printed, which kind's errors leave out.
func withOutput(err error) error {
	if failed := kindexec.RunErrorForError(err); failed != nil && len(failed.Output) > 0 {
		const most = 2000
		return fmt.Errorf("%w\n  %s", err, strings.TrimSpace(string(failed.Output[max(0, len(failed.Output)-most):])))
	}
	return err
}

func addressFrom(ctx context.Context, provider *cluster.Provider, name string) (string, error) {
	nodes, err := provider.ListInternalNodes(name)
	if err != nil {
		return "", withOutput(err)
	}
	if len(nodes) == 0 {
		return "", errors.New("it has no node")
	}
	route, err := kindexec.Output(nodes[0].CommandContext(ctx, "ip", "-4", "route", "show", "default"))
	return addressBehind(string(route)), withOutput(err)
}

// addressBehind reads a node's default route. Its gateway is this machine, unless the engine runs in a virtual one.
func addressBehind(route string) string {
	if words := strings.Fields(route); len(words) > 2 && words[1] == "via" && isLocal(net.ParseIP(words[2])) {
		return words[2]
	}
	return desktopAddress
}
