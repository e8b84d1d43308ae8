package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestNoBuiltInReproductionIsAnImitation(t *testing.T) {
	for _, name := range Names() {
		for _, run := range mustLoad(t, name, nil).parsed.Runs {
			for _, step := range run.Steps {
				if deeds := step.ForeseenImitation(); run.Kind == "reproduce" && len(deeds) > 0 {
					t.Errorf("%s/%s: %q", name, run.Name, deeds)
				}
			}
		}
	}
}

// forgedSteps pair a step with what is said of it. An operator's honest steps have nothing.
func forgedSteps() [][2]string {
	const node = "in: workload, resource: nodes, limit: 1"
	return [][2]string{
		{"patch: {resource: machines, limit: 1, version: v1beta1, merge: {spec: {nodeVolumeDetachTimeout: 5m}}}", ""},
		{"patch: {" + node + ", merge: {spec: {unschedulable: true}}}", ""},
		{"patch: {" + node + ", json: [{op: add, path: /spec/taints/-, value: {key: node.kubernetes.io/out-of-service, effect: NoSchedule}}]}", ""},
		{"finalizer: {resource: machines, add: example.com/hold}", ""},
		{"create: {in: workload, object: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}}", ""},
		{"create: {in: workload, object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}", ""},
		{"{patch: {resource: vspheremachines, merge: {spec: {providerID: 1}}}, fails: providerID}", ""},
		{"patch: {resource: machines, status: true, merge: {status: {phase: Failed}}}", "patch writes the status of machines"},
		{"patch: {resource: machines, limit: 1, status: true, json: [{op: remove, path: /status/nodeRef}]}", "patch writes the status of machines"},
		{"patch: {" + node + ", json: [{op: add, path: /spec/taints/-, value: {key: node.cloudprovider.kubernetes.io/shutdown, effect: NoSchedule}}]}",
			"patch changes the taint node.cloudprovider.kubernetes.io/shutdown of nodes"},
		{"patch: {" + node + ", json: [{op: remove, path: /metadata/annotations/cluster.x-k8s.io~1machine}]}",
			"patch changes the annotation cluster.x-k8s.io/machine of nodes"},
		{"patch: {resource: kubeadmconfigs, merge: {metadata: {annotations: {machine.cluster.x-k8s.io/certificates-expiry: '2030-01-01T00:00:00Z'}}}}",
			"patch changes the annotation machine.cluster.x-k8s.io/certificates-expiry of kubeadmconfigs"},
		{"patch: {resource: kubeadmconfigs, merge: {metadata: {annotations: {machine.cluster.x-k8s.io/certificates-expiry: null}}}}", ""},
		{"patch: {resource: clusters, as: capi-topology, merge: {metadata: {labels: {a: b}}}}", "patch writes as the field manager capi-topology"},
		{"finalizer: {resource: machinesets, add: machine.cluster.x-k8s.io}", "finalizer adds the finalizer machine.cluster.x-k8s.io to machinesets"},
		{"create: {object: {apiVersion: v1, kind: Event, metadata: {name: e}, involvedObject: {namespace: default}, message: it broke}}", "create creates events"},
		{"create: {in: workload, object: {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: ghost}, spec: {drivers: []}}}", "create creates csinodes"},
		{"delete: {in: workload, resource: csinodes, name: ghost}", "delete deletes csinodes"},
		{"admission: {in: workload, name: id.example.com, resources: [nodes], merge: {spec: {providerID: wrong}}}", "admission changes spec.providerID of nodes"},
	}
}

func TestForgeriesAreToldFromAnOperatorsSteps(t *testing.T) {
	const firstLine = 11
	steps, want := "", []string{}
	for i, step := range forgedSteps() {
		if steps += "  - " + step[0] + "\n"; step[1] != "" {
			want = append(want, fmt.Sprintf("f.yaml:%d: %s", firstLine+i, step[1]))
		}
	}
	s := mustParse(t, strings.Replace(small, "  - advance: 1m\n", steps, 1), nil)
	var foreseen []string
	for _, step := range s.parsed.Runs[0].Steps {
		foreseen = append(foreseen, step.ForeseenImitation()...)
	}
	if !slices.Equal(foreseen, want) {
		t.Errorf("foreseen:\n%s\nwant:\n%s", strings.Join(foreseen, "\n"), strings.Join(want, "\n"))
	}
	t.Run("in a world", func(t *testing.T) {
		t.Parallel()
		if result := mustRun(t, s, "control", RunOptions{Seed: 1}); !slices.Equal(result.Imitation, want) {
			t.Errorf("%s\nnoted:\n%s\nwant:\n%s", result, strings.Join(result.Imitation, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestAScriptsForgeryIsNoted(t *testing.T) {
	if sharedPool(t).Kubectl() == "" {
		t.Skip("the control plane's binaries came without kubectl")
	}
	t.Parallel()
	s := mustParse(t, strings.Replace(small, "advance: 1m", `script: |
      kubectl annotate cluster -n b a note=honest
      kubectl patch cluster -n b a --subresource status --type merge -p '{"status":{"phase":"Failed"}}'`, 1), nil)
	want := []string{"f.yaml:11: script writes the status of clusters"}
	if result := mustRun(t, s, "control", RunOptions{Seed: 1, AllowScripts: true}); !slices.Equal(result.Imitation, want) {
		t.Errorf("%s\nnoted %q, want %q", result, result.Imitation, want)
	}
}
