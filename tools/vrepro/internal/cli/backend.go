package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/sim/controlplane/hostcluster"
	"github.com/vrepro/vrepro/internal/sim/controlplane/webhooks"
	"github.com/vrepro/vrepro/internal/suggest"
	"github.com/vrepro/vrepro/scenarios"
)

const (
	backendEnvtest    = "envtest"
	backendKubeconfig = "kubeconfig"
	backendKind       = "kind"
)

// backendFlags says where the management cluster runs.
type backendFlags struct {
	backend, kubeconfig, address string
}

// addBackendFlags offers the flags.
func addBackendFlags(command *cobra.Command) *backendFlags {
	f, flags := &backendFlags{}, command.Flags()
	flags.StringVar(&f.backend, "backend", backendEnvtest, "where the management cluster runs, by `NAME`: envtest, kubeconfig or kind")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "with --backend kubeconfig, the `FILE` whose current context is the disposable cluster")
	flags.StringVar(&f.address, "webhook-address", "", "with another backend than envtest, the `HOST` at which its API server reaches this machine")
	return f
}

// Check refuses bad usage before anything starts.
func (f *backendFlags) Check(parallel int) error {
	if err := suggest.Check("backend", f.backend, []string{backendEnvtest, backendKubeconfig, backendKind}); err != nil {
		return fmt.Errorf("--backend: %w", err)
	}
	switch {
	case f.backend != backendKubeconfig && f.kubeconfig != "":
		return errors.New("--kubeconfig needs --backend kubeconfig")
	case f.backend == backendEnvtest && f.address != "":
		return errors.New("--webhook-address needs --backend kubeconfig or --backend kind")
	case f.backend == backendEnvtest:
		return nil
	case parallel > 1:
		return fmt.Errorf("--backend %s runs one arm at a time; leave out --parallel", f.backend)
	}
	if err := checkAddress(f.address); err != nil {
		return fmt.Errorf("--webhook-address: %w", err)
	}
	if f.backend == backendKubeconfig {
		return f.checkKubeconfig()
	}
	return nil
}

func checkAddress(address string) error {
	ip := net.ParseIP(address)
	switch {
	case address == "":
		return nil
	case ip == nil && len(validation.IsDNS1123Subdomain(address)) > 0:
		return fmt.Errorf("%q is neither an IP address nor a host name; give no scheme and no port", address)
	case ip.IsUnspecified():
		return fmt.Errorf("an API server cannot dial %s; give one address of this machine", address)
	case ip != nil && !isLocal(ip):
		return fmt.Errorf("%s is not an address of this machine", address)
	}
	return nil
}

func isLocal(ip net.IP) bool {
	addresses, _ := net.InterfaceAddrs() // Without them, only loopback is known.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.Equal(ip) {
			return true
		}
	}
	return ip.IsLoopback()
}

func (f *backendFlags) checkKubeconfig() error {
	if f.kubeconfig == "" {
		return errors.New("--backend kubeconfig needs --kubeconfig FILE; it never takes the cluster from KUBECONFIG or ~/.kube/config")
	}
	config, err := hostcluster.LoadKubeconfig(f.kubeconfig)
	if err != nil {
		return err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return fmt.Errorf("the kubeconfig %s: %w", f.kubeconfig, err)
	}
	if name := server.Hostname(); f.address == "" && name != "localhost" && !net.ParseIP(name).IsLoopback() {
		return fmt.Errorf("the API server at %s has to call webhooks on this machine, which listen on 127.0.0.1; give --webhook-address an address that it can reach", config.Host)
	}
	return nil
}

// Hosted reports whether the management cluster is a host cluster, which has one world at a time.
func (f *backendFlags) Hosted() bool { return f.backend != backendEnvtest }

// CheckArm returns the reason why an arm cannot be played on the backend.
func (f *backendFlags) CheckArm(scenario *scenarios.Scenario, arm string, reals []sim.Real) error {
	if reason := scenario.WhyNotHosted(arm, reals...); reason != "" && f.Hosted() {
		return fmt.Errorf("%s/%s cannot be run with --backend %s: %s", scenario.Name, arm, f.backend, reason)
	}
	return nil
}

// Configure adds the backend to a pool's options.
func (f *backendFlags) Configure(options sim.PoolOptions) sim.PoolOptions {
	if f.backend == backendEnvtest {
		return options
	}
	progress := options.Progress
	if progress == nil {
		progress = io.Discard
	}
	options.Backend = func(ctx context.Context) (host sim.Backend, err error) {
		host = sim.Backend{Kubeconfig: f.kubeconfig, WebhookAddress: f.address}
		if f.backend == backendKind {
			if host, err = createKind(ctx, f.address, progress); err != nil {
				return host, err
			}
		}
		host.Flags = f.flags()
		fmt.Fprintln(progress, "Preparing the host cluster, which takes up to a minute")
		return host, nil
	}
	return options
}

func (f *backendFlags) flags() []string {
	words := []string{"--backend", f.backend}
	if f.kubeconfig != "" {
		words = append(words, "--kubeconfig", f.kubeconfig)
	}
	if f.address != "" {
		words = append(words, "--webhook-address", f.address)
	}
	return words
}

// StartError gives the error of sim.NewPool its exit status, and advice.
func (f *backendFlags) StartError(err error) error {
	switch {
	case errors.Is(err, sim.ErrBackendRefused):
		return exitError{Status: exitUsage, Cause: err}
	case errors.Is(err, webhooks.ErrUnreachable) && f.address == "" && f.backend == backendKubeconfig:
		return fmt.Errorf("%w\nIf it runs in a container or a virtual machine, give --webhook-address an address of this machine that it can reach", err)
	case errors.Is(err, webhooks.ErrUnreachable):
		return fmt.Errorf("%w\nCheck that no firewall or proxy is in between, or give --webhook-address another address of this machine", err)
	}
	return err
}
