package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/snapshot"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

// TestMain lets the test binary stand in for govc.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "govc" {
		os.Exit(govcMain(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func runCollect(t *testing.T, arguments ...string) (string, error) {
	var out bytes.Buffer
	command := collectCommand()
	command.SetArgs(append([]string{}, arguments...))
	command.SetOut(&out)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func readBundle(t *testing.T, path string) *snapshot.Snapshot {
	e, err := evidence.Read(t.Context(), []string{path}, evidence.ReadOptions{})
	testsite.Must(t, err)
	if warnings := e.Summary().Warnings; len(warnings) > 0 {
		t.Errorf("got the warnings %q", warnings)
	}
	return (*snapshot.Sealed)(e).Open()
}

// checkSame compares what detectors see, and where reasons are worded by kubectl leaves those out.
func checkSame(t *testing.T, want, got *snapshot.Snapshot, ignored ...string) {
	t.Helper()
	ignore := cmp.FilterPath(func(path cmp.Path) bool {
		field, ok := path.Last().(cmp.StructField)
		names := append([]string{"Origin", "Now", "NowSource", "Reading", "Source", "fields", "Outputs", "RawList.Version"}, ignored...)
		return ok && (slices.Contains(names, field.Name()) || slices.Contains(names, path.Index(-2).Type().Name()+"."+field.Name()))
	}, cmp.Ignore())
	// The script leaves no trace of a controller that does not run.
	absentLogs := cmpopts.IgnoreMapEntries(func(_ snapshot.Controller, log snapshot.Log) bool { return !log.Collected })
	// kubectl gives a type to the items of a list, where the server may not.
	manifests := cmp.Transformer("decode", func(manifest []byte) (fields map[string]any) {
		testsite.Must(t, json.Unmarshal(manifest, &fields))
		delete(fields, "apiVersion")
		delete(fields, "kind")
		return fields
	})
	if diff := cmp.Diff(want, got, ignore, manifests, absentLogs, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("differs from the live site:\n%s", diff)
	}
}

func checkRedacted(t *testing.T, saved []byte) {
	t.Helper()
	if i := bytes.Index(saved, []byte(sitePassword)); i >= 0 {
		t.Errorf("a secret was saved: %s", saved[max(i-100, 0):i+len(sitePassword)])
	}
	if !bytes.Contains(saved, []byte(`"managedFields"`)) || !bytes.Contains(saved, []byte("/etc/vsphere.conf")) {
		t.Error("managedFields or a bootstrap file's path were not saved")
	}
}

// runScript returns the folder that the script wrote.
func runScript(t *testing.T, site liveSite, arguments ...string) string {
	script, err := runCollect(t, append(arguments, "--print-script")...)
	testsite.Must(t, err)
	folder := filepath.Join(t.TempDir(), "a folder")
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Env = append(os.Environ(), "OUT="+folder, "MANAGEMENT="+site.kubeconfig, "WORKLOAD=", "HOME="+t.TempDir(), "PATH="+site.tools+":"+os.Getenv("PATH"))
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return folder
}

func TestCollect(t *testing.T) {
	site := startSite(t)
	e, err := evidence.Collect(t.Context(), site.access)
	testsite.Must(t, err)
	live := (*snapshot.Sealed)(e).Open()
	for kind, list := range live.Management.Raw {
		if list.Problem == "forbidden" {
			t.Errorf("the shipped role may not list %s", kind)
		}
	}
	for _, controller := range []snapshot.Controller{snapshot.CAPV, snapshot.CAPI, snapshot.CPI} {
		if log := live.Management.Logs[controller]; len(log.Items) != 1 || !log.Collected {
			t.Fatalf("the log of %s is %+v", controller, log)
		}
	}

	t.Run("bundle", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "site.tar.gz")
		_, err := runCollect(t, "--kubeconfig", site.kubeconfig, "--out", path)
		testsite.Must(t, err)
		checkSame(t, live, readBundle(t, path))
		file, err := os.Open(path)
		testsite.Must(t, err)
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("got %v and %v, want mode 0600", info, err)
		}
		unpacked, err := gzip.NewReader(file)
		testsite.Must(t, err)
		saved, err := io.ReadAll(unpacked)
		testsite.Must(t, err)
		checkRedacted(t, saved)
	})

	t.Run("script", func(t *testing.T) {
		folder := runScript(t, site)
		checkSame(t, live, readBundle(t, folder), "Problem", "Server", "Tasks", "VM.Path", "Volumes", "Sessions", "Certificate")
		if previous, _ := fs.Glob(os.DirFS(folder), "management/logs/*/*/*.previous.log"); len(previous) != 1 || !strings.Contains(previous[0], "core-1") {
			t.Errorf("want the previous log of the pod that has restarted, got %q", previous)
		}
		var saved []byte
		testsite.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			saved = append(saved, data...)
			return err
		}))
		checkRedacted(t, saved)
	})

	t.Run("one namespace", func(t *testing.T) {
		for namespace, want := range map[string]string{"tkg": "{1 true } 1 1", "typo": "{0 false namespace typo holds no cluster} 1 1"} {
			access := site.access
			access.Namespace = namespace
			e, err := evidence.Collect(t.Context(), access)
			testsite.Must(t, err)
			m := (*snapshot.Sealed)(e).Open().Management
			if got := fmt.Sprint(m.Of(snapshot.KindCluster).State(), len(m.ControllerPods(snapshot.CAPV)), len(m.Of(snapshot.KindImage).Items)); got != want {
				t.Errorf("in %s: got %s, want %s", namespace, got, want)
			}
		}
	})

	t.Run("what rules declare", func(t *testing.T) {
		rules, path := filepath.Join(t.TempDir(), "own.yaml"), filepath.Join(t.TempDir(), "site.tar.gz")
		testsite.Must(t, os.WriteFile(rules, []byte(`{formatVersion: 1, name: own, cause: c, workaround: w, kinds: {services: Service}, logs: {all: capv},
 rules: [{each: services, when: "true", summary: s}, {each: persistentvolumes, when: "self.annotation('a.example/colour') == 'declared-red'", summary: s}]}`), 0o600))
		out, err := runCollect(t, "--kubeconfig", site.kubeconfig, "--no-vcenter", "--rules", rules, "--out", path)
		if err != nil || !strings.Contains(out, "missing services: forbidden") {
			t.Errorf("got %v and %s", err, out)
		}
		if script, err := runCollect(t, "--rules", rules, "--print-script"); err != nil || !strings.Contains(script, " services'") || !strings.Contains(script, "^(capv)") {
			t.Errorf("got %v and %s", err, script)
		}
		own, err := detect.LoadRules(rules)
		testsite.Must(t, err)
		for _, saved := range []string{path, runScript(t, site, "--rules", rules)} {
			e, err := evidence.Read(t.Context(), []string{saved}, evidence.ReadOptions{Extras: detect.ExtrasFor(own...)})
			testsite.Must(t, err)
			if verdict := detect.Run(e, own...).Verdict("own"); verdict != detect.Found {
				t.Errorf("the field that the rule reads is not in %s: it is %s", saved, verdict)
			}
		}
	})

	t.Run("a failure keeps the old file", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "site.tar.gz")
		testsite.Must(t, os.WriteFile(path, []byte("old"), 0o600))
		site.front.Close()
		_, err := runCollect(t, "--kubeconfig", site.kubeconfig, "--out", path, "--force")
		entries, _ := os.ReadDir(filepath.Dir(path))
		if data, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "cannot reach") || string(data) != "old" || len(entries) != 1 {
			t.Errorf("got %v, the content %q and the files %v", err, data, entries)
		}
	})
}

func TestCollectNeedsAFile(t *testing.T) {
	if _, err := runCollect(t); err == nil || !strings.Contains(err.Error(), "--out") {
		t.Errorf("got %v", err)
	}
}
