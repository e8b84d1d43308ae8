package binaries

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// builtVersion is the Kubernetes that is built from Go modules. It has the main module's libraries, which are then
// compiled only once.
const builtVersion = "1.36.3"

//go:generate ../../hack/pin-kubernetes.sh

// Kubernetes builds only with replacements, and "go install" refuses a main module that has any.
var (
	//go:embed kubernetes.mod
	kubernetesMod []byte
	//go:embed kubernetes.sum
	kubernetesSum []byte
)

// kubernetesStamp is for the linker. Without it a program takes itself for v0.0.0.
func kubernetesStamp() string {
	return fmt.Sprintf("-X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s",
		"k8s.io/component-base/version", builtVersion, strings.Split(builtVersion, ".")[1])
}

// goModules builds the programs, for a network that reaches only a module proxy.
func goModules(pathList string) source {
	fetch := func(ctx context.Context, dest, scratch string) error {
		goCommand, ok := lookPath("go", pathList)
		if !ok {
			return errors.New("there is no go command on PATH")
		}
		module := goModule{command: goCommand, dir: scratch}
		if err := module.pin(kubernetesMod, kubernetesSum); err != nil {
			return err
		}
		for _, program := range [][2]string{
			{"etcd", "go.etcd.io/etcd/server/v3"},
			{"kube-apiserver", "k8s.io/kubernetes/cmd/kube-apiserver"},
			{"kubectl", "k8s.io/kubernetes/cmd/kubectl"},
		} {
			if err := module.build(ctx, program[1], filepath.Join(dest, program[0]), kubernetesStamp()); err != nil {
				return err
			}
		}
		return nil
	}
	return source{name: sourceModules, notice: ". They are built once, which takes some minutes.", timeout: buildTimeout, fetch: fetch}
}
