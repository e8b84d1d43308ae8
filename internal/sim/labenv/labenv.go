// Package labenv writes the files through which kubectl and govc reach a world.
package labenv

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/shell"
	"github.com/vrepro/vrepro/internal/sim"
)

// Tools are the programs to put first on PATH. One that is empty is left to the user's own PATH.
type Tools struct {
	Kubectl string
	Govc    []string
}

// Environment is a directory's files, and the variables that point to them.
type Environment struct {
	dir string
	// Files are the contents by relative path.
	Files     map[string][]byte
	variables [][2]string
}

// Variables that would send govc elsewhere, or have it skip verification.
var unset = []string{
	"GOVC_CERTIFICATE", "GOVC_CLUSTER", "GOVC_DATACENTER", "GOVC_DATASTORE", "GOVC_FOLDER", "GOVC_HOST", "GOVC_NETWORK",
	"GOVC_PRIVATE_KEY", "GOVC_RESOURCE_POOL", "GOVC_TLS_KNOWN_HOSTS", "GOVC_VM",
}

// New describes the environment in dir, an absolute path. vcenterHost replaces the world's own address, if it is set.
func New(dir string, world *sim.World, tools Tools, vcenterHost string) (*Environment, error) {
	if strings.ContainsRune(dir, os.PathListSeparator) {
		return nil, fmt.Errorf("%s cannot go into PATH or KUBECONFIG, because it has a %q", dir, os.PathListSeparator)
	}
	e := &Environment{dir: dir, Files: map[string][]byte{"vcenter.pem": world.VCenter().CertificatePEM()}}
	kubeconfigs, err := e.addKubeconfigs(world)
	if err != nil {
		return nil, err
	}
	vcenter := world.VCenter().URL()
	password, _ := vcenter.User.Password()
	e.variables = [][2]string{
		{"KUBECONFIG", strings.Join(kubeconfigs, string(os.PathListSeparator))},
		{"MANAGEMENT_KUBECONFIG", filepath.Join(dir, "management.kubeconfig")},
		{"WORKLOAD_KUBECONFIG", filepath.Join(dir, "workload.kubeconfig")},
		{"GOVC_URL", "https://" + cmp.Or(vcenterHost, vcenter.Host) + vcenter.Path},
		{"GOVC_USERNAME", vcenter.User.Username()},
		{"GOVC_PASSWORD", password},
		{"GOVC_TLS_CA_CERTS", filepath.Join(dir, "vcenter.pem")},
		{"GOVC_INSECURE", "false"},
		{"GOVC_PERSIST_SESSION", "false"},
	}
	if tools.Kubectl != "" {
		e.AddProgram("kubectl", tools.Kubectl)
	}
	if len(tools.Govc) > 0 {
		e.AddProgram("govc", tools.Govc...)
	}
	return e, nil
}

// AddProgram puts a command on PATH under the name.
func (e *Environment) AddProgram(name string, command ...string) {
	e.Files[filepath.Join("bin", name)] = fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", shell.Join(command...))
}

// addKubeconfigs returns their paths, with the cluster that people start in first.
func (e *Environment) addKubeconfigs(world *sim.World) (paths []string, err error) {
	clusters := []string{sim.Management, sim.Workload}
	if world.Shape().Flavour == fixtures.Plain {
		slices.Reverse(clusters)
	}
	for _, cluster := range world.Shape().Clusters[1:] {
		clusters = append(clusters, cluster.Key())
	}
	for _, cluster := range clusters {
		access, err := world.Config(cluster)
		if err != nil {
			return nil, err
		}
		name := strings.ReplaceAll(cluster, "/", "_")
		e.Files[name+".kubeconfig"], err = clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: access.Host, CertificateAuthorityData: access.CAData}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: access.CertData, ClientKeyData: access.KeyData, Token: access.BearerToken}},
			Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
			CurrentContext: name,
		})
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(e.dir, name+".kubeconfig"))
	}
	return paths, nil
}

// Set adds a variable.
func (e *Environment) Set(name, value string) {
	e.variables = append(e.variables, [2]string{name, value})
}

// Script returns shell commands that set the environment up.
func (e *Environment) Script() []byte {
	script := fmt.Appendf(nil, "unset %s\n", strings.Join(unset, " "))
	for _, variable := range e.variables {
		script = fmt.Appendf(script, "export %s=%s\n", variable[0], shell.Join(variable[1]))
	}
	return fmt.Appendf(script, "export PATH=%s:\"$PATH\"\n", shell.Join(filepath.Join(e.dir, "bin")))
}

// Write saves the files, for the user alone.
func (e *Environment) Write() error {
	err := os.MkdirAll(filepath.Join(e.dir, "bin"), 0o700)
	for name, content := range e.Files {
		mode := os.FileMode(0o600)
		if filepath.Dir(name) == "bin" {
			mode = 0o700
		}
		err = errors.Join(err, shell.WriteFile(filepath.Join(e.dir, name), content, mode))
	}
	return err
}
