package real

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/binaries"
)

const healthAddress = "127.0.0.1:$(port:health)"

// usualArgs are the flags of kubebuilder's and Cluster API's managers, in the spellings that they have had.
func usualArgs() []string {
	return []string{
		"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--enable-leader-election=false",
		"--health-addr=" + healthAddress, "--health-probe-bind-address=" + healthAddress,
		"--diagnostics-address=0", "--metrics-bind-address=0", "--metrics-bind-addr=0", "--metrics-addr=0",
		"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)", "--webhook-cert-path=$(certDir)",
		// The world decides how its objects are stored.
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
	}
}

// fromCheckout returns the program in a checkout, with all that can be guessed of how to run it. It builds nothing.
func fromCheckout(component string, checkout binaries.Checkout) (programs []Program, err error) {
	if builtIn := builtIns()[component]; builtIn != nil {
		programs = builtIn()
	} else if component == "cloud-provider" {
		programs, checkout = []Program{cloudProvider()}, checkout.Prefer("cmd/vsphere-cloud-controller-manager")
	} else {
		programs = []Program{{Component: component, Args: usualArgs(), Ready: "http://" + healthAddress + "/readyz"}}
		err = programs[0].readUsualManifests(checkout.Root)
	}
	p := &programs[0]
	if component == "capv" {
		// The keep-alive is off by default in some of the releases that have one.
		p.Args, p.Files = append(p.Args, capvCredentialsFlag, "--enable-keep-alive=true"), capvCredentials()
	}
	p.Version, p.onWorldClock, p.guessedArgs = strings.Join(append([]string{checkout.Dir}, checkout.Tags...), " "), true, true
	p.provision = func(ctx context.Context, progress io.Writer) (string, error) {
		return checkout.Build(ctx, binaries.Options{Progress: progress})
	}
	return programs, err
}

// readUsualManifests reads config/crd and config/webhook, and the same one folder further down, where a program with
// several modes keeps them. It runs no kustomize, but takes the patches that turn conversion on.
func (p *Program) readUsualManifests(root string) (err error) {
	read := func(pattern, suffix string, add func(kind string, document []byte) error) {
		for _, config := range []string{"config", "config/*"} {
			files, _ := fs.Glob(os.DirFS(root), config+"/"+pattern) // The patterns are well formed.
			for _, file := range files {
				err = errors.Join(err, eachManifest(filepath.Join(root, file), suffix, add))
			}
		}
	}
	read("crd/bases/*.yaml", "CustomResourceDefinition", p.addCRD)
	read("crd/*.yaml", "CustomResourceDefinition", p.addCRD)
	read("webhook/manifests.yaml", "WebhookConfiguration", p.addWebhooks)
	read("crd/patches/*.yaml", "CustomResourceDefinition", func(_ string, document []byte) error {
		var patch apiextensionsv1.CustomResourceDefinition
		err := yaml.Unmarshal(document, &patch)
		for _, crd := range p.CRDs {
			if crd.Name == patch.Name && patch.Spec.Conversion != nil && len(crd.Spec.Versions) > 1 {
				crd.Spec.Conversion = patch.Spec.Conversion
			}
		}
		return err
	})
	return err
}

// helpedFlag is a flag in the help of package flag or pflag.
var helpedFlag = regexp.MustCompile(`(?m)^ +(?:-\w, )?--?([\w.-]+)`)

// dropUnknownFlags keeps the arguments that the program's help lists.
func (p *Program) dropUnknownFlags(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "vrepro-help-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	command := exec.CommandContext(ctx, p.Command, "--help")
	// A program that has no flags just starts, and must not find a cluster of the user's.
	command.Dir, command.Env = dir, []string{"HOME=" + dir, "KUBECONFIG=" + os.DevNull}
	help, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		return fmt.Errorf("asking it for --help: %w", errors.Join(ctx.Err(), err))
	}
	known := map[string]bool{}
	for _, flag := range helpedFlag.FindAllSubmatch(help, -1) {
		known[string(flag[1])] = true
	}
	p.Args = slices.DeleteFunc(slices.Clone(p.Args), func(argument string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		return !known[name]
	})
	if strings.Contains(p.Ready, healthAddress) && !strings.Contains(strings.Join(p.Args, " "), healthAddress) {
		p.Ready = ""
	}
	return nil
}
