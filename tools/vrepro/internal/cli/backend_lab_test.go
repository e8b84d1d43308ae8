//go:build slow

package cli

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const agedScenario = `formatVersion: 1
name: aged
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}}]
arms:
- kind: control
  steps:
  - create: {in: workload, object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], tolerations: [{operator: Exists}]}}}
  - advance: 20m
  - expect: {that: {the real scheduler has bound the pod: "workload.pods.exists(p, p.name() == 'a' && has(p.spec.nodeName))"}}
`

// readyWriter closes ready when a lab says that it is.
type readyWriter struct {
	text  bytes.Buffer
	ready chan struct{}
}

func (w *readyWriter) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("The lab runs until")) {
		close(w.ready)
	}
	return w.text.Write(text)
}

func TestALabOnAnExistingCluster(t *testing.T) {
	c, dir := startCluster(t), t.TempDir()
	c.startControllerManager(t)
	c.mark(t)
	before := c.contents(t)

	ctx, interrupt := context.WithCancel(t.Context())
	progress, ended := &readyWriter{ready: make(chan struct{})}, make(chan struct{})
	var status int
	go func() {
		defer close(ended)
		status = Run(ctx, []string{
			"up", writeTemp(t, "aged.yaml", agedScenario, 0o600), "--arm", "control", "--dir", dir, "--backend", "kubeconfig", "--kubeconfig", c.kubeconfig,
			"--real", "kube-scheduler=" + filepath.Join(filepath.Dir(c.programs.APIServer), "kube-scheduler"),
		}, Streams{Out: progress, Err: progress})
	}()
	defer func() {
		interrupt()
		<-ended
		if difference := cmp.Diff(before, c.contents(t)); difference != "" || status != 0 {
			t.Errorf("the cluster has changed (-before +after):\n%s\n%s", difference, outcome{status, progress.text.String()})
		}
	}()
	select {
	case <-progress.ready:
	case <-ended:
		t.Fatal("the lab did not start")
	}

	kubectl := func(command, want string) string {
		t.Helper()
		arguments := append([]string{"--kubeconfig", filepath.Join(dir, "management.kubeconfig"), "--cache-dir", t.TempDir()}, strings.Fields(command)...)
		output, err := exec.CommandContext(t.Context(), c.programs.Kubectl, arguments...).CombinedOutput()
		if !regexp.MustCompile(want).Match(output) {
			t.Errorf("kubectl %s: want %q, got %v:\n%s", command, want, err, output)
		}
		return string(output)
	}
	vrepro := func(arguments ...string) outcome {
		var output bytes.Buffer
		status := Run(t.Context(), append(arguments, "--dir", dir), Streams{Out: &output, Err: &output})
		return outcome{status, output.String()}
	}
	kubectl("get machines -n prod", `PHASE +AGE.*\nshop-.* Running +[23]\dm `)
	if listed := kubectl("get namespaces", `\nprod +Active`); strings.Contains(listed, "kube-system") {
		t.Errorf("the cluster's own namespaces are listed:\n%s", listed)
	}
	kubectl("get machines -n prod --watch --request-timeout 2s", `\nshop-.* Running +[23]\dm `)
	kubectl("logs -n capv-system deploy/capv-controller-manager", `(?m)^I\d{4} `)
	kubectl("rollout restart -n capv-system deploy/capv-controller-manager", "restarted")
	kubectl("rollout status -n capv-system deploy/capv-controller-manager --timeout 2m", "successfully rolled out")
	kubectl("explain cluster.spec.paused", "boolean")
	kubectl("auth can-i delete machines -n prod", "^yes")
	kubectl("create namespace mine", "created")
	kubectl("label namespace default a=b", "is the host cluster's own")
	vrepro("inject", "create: {object: {apiVersion: v1, kind: Service, metadata: {name: a}}}").expect(t, exitUsage, "on a host cluster")
	vrepro("status").expect(t, 0, "aged is cured")

	vrepro("reset").expect(t, 0, "")
	kubectl("get machines -n prod", " Running ")
	kubectl("get namespace mine", "not found")
}
