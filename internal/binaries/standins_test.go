package binaries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vrepro/vrepro/fixtures"
)

const workingProgram = "#!/bin/sh\necho Kubernetes v1.2.3\n"

// machine is a private environment with an empty cache, an empty PATH and a local release server.
type machine struct {
	env      map[string]string
	progress bytes.Buffer

	server   *httptest.Server
	index    string
	archive  []byte
	requests atomic.Int32
}

func newMachine(t *testing.T) *machine {
	m := &machine{env: map[string]string{"VREPRO_CACHE_DIR": t.TempDir(), "PATH": t.TempDir()}}
	m.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		switch {
		case r.URL.Path == "/index" && m.index != "":
			fmt.Fprint(w, m.index)
		case r.URL.Path == "/archive" && m.archive != nil:
			_, _ = w.Write(m.archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(m.server.Close)
	return m
}

func (m *machine) options() Options {
	return Options{
		Progress: &m.progress,
		Getenv:   func(name string) string { return m.env[name] },
		IndexURL: m.server.URL + "/index",
	}
}

// publish serves an archive, and an index with its checksum.
func (m *machine) publish(archive []byte) {
	m.archive = archive
	m.index = fmt.Sprintf("releases:\n  v%[1]s:\n    envtest-v%[1]s-%s-%s.tar.gz:\n      hash: %x\n      selfLink: %s/archive\n",
		fixtures.EnvtestVersion, runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive), m.server.URL)
}

// installMicromamba puts a stand-in on PATH that logs its arguments, then runs script with $prefix set.
func (m *machine) installMicromamba(t *testing.T, script string) {
	writeProgram(t, m.env["PATH"], "micromamba", `#!/bin/sh
echo "$*" >> "$0.log"
while [ $# -gt 0 ] && [ "$1" != --prefix ]; do shift; done
prefix=$2
`+script)
}

// installWorkingMicromamba links programs into the prefix, as micromamba may from its package cache.
func (m *machine) installWorkingMicromamba(t *testing.T) {
	packages := folderWith(t, "kube-apiserver", "etcd", "kubectl", "kube-controller-manager", "kube-scheduler", "kubelet")
	m.installMicromamba(t, fmt.Sprintf(`mkdir -p "$prefix/bin" && ln -s %q/* "$prefix/bin"`, packages))
}

func (m *machine) micromambaCalls(t *testing.T) []string {
	log, err := os.ReadFile(filepath.Join(m.env["PATH"], "micromamba.log"))
	must(t, err)
	return strings.Split(strings.TrimSpace(string(log)), "\n")
}

// cachedFiles lists the regular files anywhere in the cache, apart from locks and checksums.
func (m *machine) cachedFiles(t *testing.T) string {
	var names []string
	must(t, filepath.WalkDir(m.env["VREPRO_CACHE_DIR"], func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) != ".lock" && entry.Name() != sealFile {
			names = append(names, entry.Name())
		}
		return err
	}))
	return strings.Join(names, " ")
}

func archiveOf(t *testing.T, content string, names ...string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range names {
		must(t, archive.WriteHeader(&tar.Header{Name: "controller-tools/envtest/" + name, Mode: 0o555, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Close())
	must(t, zipped.Close())
	return out.Bytes()
}

func workingArchive(t *testing.T) []byte {
	return archiveOf(t, workingProgram, "kube-apiserver", "etcd", "kubectl", "README")
}

func folderWith(t *testing.T, programs ...string) string {
	dir := t.TempDir()
	for _, name := range programs {
		writeProgram(t, dir, name, workingProgram)
	}
	return dir
}

func writeProgram(t *testing.T, dir, name, script string) string {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(script), 0o755))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want it to contain %q", err, part)
		}
	}
}
