package binaries

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
)

// KubeVersionVariable names the version of Kubernetes, where no option does.
const KubeVersionVariable = "VREPRO_KUBE_VERSION"

// kubernetes is a minor version, as the sources have it.
type kubernetes struct {
	// version names its cache. It is conda-forge's, or the one that is built.
	version string
	// envtest is the nearest release of envtest. It is empty for the version that is built.
	envtest string
}

func supported() []kubernetes {
	return []kubernetes{{"1.32.3", "1.32.0"}, {"1.33.4", "1.33.0"}, {fixtures.KubernetesVersion, fixtures.EnvtestVersion}, {version: builtVersion}}
}

func (k kubernetes) minor() string { return minorOf(k.version) }

func minorOf(version string) string {
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// KubeVersions lists the minor versions that can be asked for.
func KubeVersions() (minors []string) {
	for _, k := range supported() {
		minors = append(minors, k.minor())
	}
	return minors
}

// DefaultKubeVersion is the minor version that is fetched, where it can be, when none is asked for.
func DefaultKubeVersion() string { return minorOf(fixtures.KubernetesVersion) }

// ParseKubeVersion returns the one of KubeVersions that a text such as v1.33.4 asks for, and nothing for no text.
func ParseKubeVersion(version string) (string, error) {
	candidates, err := candidatesFor(version)
	if err != nil || version == "" {
		return "", err
	}
	return candidates[0].minor(), nil
}

// candidatesFor returns the versions that will do, the best first.
func candidatesFor(version string) ([]kubernetes, error) {
	asked := []string{strings.TrimPrefix(version, "v")}
	if version == "" {
		asked = []string{fixtures.KubernetesVersion, builtVersion}
	}
	candidates := slices.DeleteFunc(supported(), func(k kubernetes) bool {
		return !slices.Contains(asked, k.version) && !slices.Contains(asked, k.minor())
	})
	if len(candidates) == 0 {
		return nil, fmt.Errorf("cannot fetch Kubernetes %q: ask for one of %s, or ask for none and set KUBEBUILDER_ASSETS",
			version, strings.Join(KubeVersions(), ", "))
	}
	return candidates, nil
}

func (k kubernetes) sources(opts Options) (list []source) {
	if k.version == builtVersion {
		return []source{goModules(opts.Getenv("PATH"))}
	}
	if micromamba, ok := lookPath("micromamba", opts.Getenv("PATH")); ok {
		list = append(list, condaForge(micromamba, k.version))
	}
	return append(list, envtestRelease(opts.IndexURL, k.envtest))
}
