package binaries

import (
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// installGo puts a stand-in on PATH whose Cluster API has the given main.go, and which builds by running script, with $output set.
func (m *machine) installGo(t *testing.T, main, script string) {
	module, goroot := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(filepath.Join(module, "core"), 0o755))
	must(t, os.WriteFile(filepath.Join(module, "core", "main.go"), []byte(main), 0o444))
	writeProgram(t, m.env["PATH"], "go", fmt.Sprintf(`#!/bin/sh
echo "$1 GOWORK=$GOWORK" >> %[1]q/go.log
if [ "$1" = mod ]; then echo '{"Dir": %[2]q}'; exit; fi
if [ "$1" = env ]; then echo "${RELEASE:-go1.26.1}"; echo %[3]q; exit; fi
while [ "$1" != -o ]; do shift; done
output=$2
%[4]s`, m.env["PATH"], module, goroot, script))
	must(t, os.Symlink(m.env["PATH"], filepath.Join(goroot, "bin")))
	must(t, os.Symlink(filepath.Join(build.Default.GOROOT, "src"), filepath.Join(goroot, "src")))
}

const (
	upstreamMain = "package main"
	copyingBuild = "test -s go.mod && test -s go.sum && cp main.go \"$output\" && chmod +x \"$output\""
)

func TestTheManagerIsBuiltOnce(t *testing.T) {
	m := newMachine(t)
	m.installGo(t, upstreamMain, copyingBuild)
	t.Setenv("GOWORK", "/somewhere/go.work")
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			path, err := ClusterAPI("capi", "core").Build(t.Context(), Options{Getenv: m.options().Getenv})
			built, _ := os.ReadFile(path)
			if err != nil || string(built) != upstreamMain {
				t.Errorf("built %q, %v", built, err)
			}
		})
	}
	callers.Wait()

	calls, err := os.ReadFile(filepath.Join(m.env["PATH"], "go.log"))
	must(t, err)
	if want := "mod GOWORK=off\nenv GOWORK=off\nbuild GOWORK=off\n"; string(calls) != want {
		t.Errorf("go was called as %q, want %q", calls, want)
	}
	if got := m.cachedFiles(t); got != "manager" {
		t.Errorf("cache holds %q, want only the manager", got)
	}
	m.env["PATH"] = ""
	if _, err := ClusterAPI("capi", "core").Build(t.Context(), m.options()); err != nil {
		t.Errorf("a cached manager needs go: %v", err)
	}
}

func TestAFailedBuildSaysWhyAndCachesNothing(t *testing.T) {
	for want, prepare := range map[string]func(*testing.T, *machine){
		"needs the go command on PATH": func(*testing.T, *machine) {},
		"no space left on device": func(t *testing.T, m *machine) {
			m.installGo(t, upstreamMain, copyingBuild+"; echo no space left on device >&2; exit 1")
		},
		"only a program built with go1.26 can run on the world's clock, and the go command here is go1.27.0": func(t *testing.T, m *machine) {
			t.Setenv("RELEASE", "go1.27.0")
			m.installGo(t, upstreamMain, copyingBuild)
		},
		"module lookup disabled by GOPROXY=off": func(t *testing.T, m *machine) {
			writeProgram(t, m.env["PATH"], "go", "#!/bin/sh\necho '{\"Error\": \"module lookup disabled by GOPROXY=off\"}'; exit 1")
		},
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t)
			prepare(t, m)
			_, err := ClusterAPI("capi", "core").Build(t.Context(), m.options())
			wantError(t, err, want)
			if got := m.cachedFiles(t); got != "" {
				t.Errorf("cache holds %q", got)
			}
		})
	}
}

func TestWhatIsBuiltIsPinnedToTheMainModulesVersions(t *testing.T) {
	main, err := os.ReadFile("../../go.mod")
	must(t, err)
	pinned := requirements(clusterAPIMod)
	if got := pinned[clusterAPIModule]; got != ClusterAPIVersion {
		t.Errorf("the pin has Cluster API %q, want %s", got, ClusterAPIVersion)
	}
	for path, version := range requirements(main) {
		if got, shared := pinned[path]; shared && got != version {
			t.Errorf("the pin has %s %s, and go.mod has %s; run make generate", path, got, version)
		}
	}
	if want := "v0" + builtVersion[1:]; requirements(main)["k8s.io/api"] != want || requirements(kubernetesMod)["k8s.io/kubernetes"] != "v"+builtVersion {
		t.Errorf("Kubernetes %s is built, so go.mod needs k8s.io/api %s and the pin that version", builtVersion, want)
	}
	if strings.Contains(string(clusterAPIMod), "replace") {
		t.Error("the pin replaces a module, which an installed vrepro may not have")
	}
}

func requirements(goMod []byte) map[string]string {
	versions := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^\t(\S+) (v\S+)`).FindAllStringSubmatch(string(goMod), -1) {
		versions[match[1]] = match[2]
	}
	return versions
}
