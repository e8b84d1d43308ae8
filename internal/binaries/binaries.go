// Package binaries finds or fetches the programs that a control plane needs.
package binaries

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Set locates the programs, and says where they came from.
type Set struct {
	APIServer string `json:"kubeAPIServer"`
	Etcd      string `json:"etcd"`
	// Kubectl is empty if KUBEBUILDER_ASSETS has none.
	Kubectl string `json:"kubectl"`
	// ControllerManager and Scheduler are empty if the source has none.
	ControllerManager string `json:"kubeControllerManager,omitempty"`
	Scheduler         string `json:"kubeScheduler,omitempty"`
	// Source is KUBEBUILDER_ASSETS, cache, conda-forge, envtest-release or go-modules.
	Source string `json:"source"`
	// KubeVersion is the minor version that was asked for, if one was.
	KubeVersion string `json:"-"`
}

const (
	sourceAssets  = "KUBEBUILDER_ASSETS"
	sourceCache   = "cache"
	sourceConda   = "conda-forge"
	sourceRelease = "envtest-release"
	sourceModules = "go-modules"
)

// program is one member of a Set.
type program struct {
	name        string
	path        *string
	required    bool
	versionArgs []string
}

func (s *Set) programs() []program {
	flag := []string{"--version"}
	return []program{
		{name: "kube-apiserver", path: &s.APIServer, required: true, versionArgs: flag},
		{name: "etcd", path: &s.Etcd, required: true, versionArgs: flag},
		{name: "kubectl", path: &s.Kubectl, versionArgs: []string{"version", "--client"}},
		{name: "kube-controller-manager", path: &s.ControllerManager, versionArgs: flag},
		{name: "kube-scheduler", path: &s.Scheduler, versionArgs: flag},
	}
}

// programNames lists the files worth keeping from a source.
func programNames() []string {
	var names []string
	for _, p := range new(Set).programs() {
		names = append(names, p.name)
	}
	return names
}

// locate returns the programs in dir. Only kube-apiserver and etcd have to be there.
func locate(dir, source string) (Set, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Set{}, err
	}
	set := Set{Source: source}
	for _, p := range set.programs() {
		path := filepath.Join(dir, p.name)
		err := checkExecutable(path)
		if err == nil {
			*p.path = path
		} else if p.required {
			return Set{}, err
		}
	}
	return set, nil
}

// locateInstalled is locate for a folder that this package filled, where kubectl has to be too.
func locateInstalled(dir, source string) (Set, error) {
	if err := checkExecutable(filepath.Join(dir, "kubectl")); err != nil {
		return Set{}, err
	}
	return locate(dir, source)
}

func checkExecutable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing", path)
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return fmt.Errorf("%s is not an executable file", path)
	}
	return nil
}

func writeExecutable(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
