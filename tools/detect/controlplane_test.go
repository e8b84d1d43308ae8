package detect_test

import (
	"fmt"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

const (
	firstMachine = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, spec: {%s}, status: {%s}, metadata: {namespace: a, name: c-1,
  creationTimestamp: "%s:00Z", annotations: {%s}, labels: {cluster.x-k8s.io/cluster-name: c, cluster.x-k8s.io/control-plane: ""}}}`
	firstNode = `{apiVersion: v1, kind: Node, metadata: {name: c-1}, spec: {providerID: "vsphere://1"}}`
	withVM    = `providerID: "vsphere://1"`
)

func TestAControlPlaneThatWaitsForKubeadmInit(t *testing.T) {
	const (
		plane = `{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, status: {%s},
  metadata: {namespace: a, name: c, labels: {cluster.x-k8s.io/cluster-name: c}}}`
		oldest  = `conditions: [{type: Available, status: "False", reason: WaitingForKubeadmInit}]`
		newest  = `conditions: [{type: Initialized, status: "False", reason: NotInitialized}]`
		cloned  = `conditions: [{type: InfrastructureReady, status: "True", lastTransitionTime: "2025-01-01T11:58:00Z"}]`
		retried = `controlplane.cluster.x-k8s.io/remediation-for: '{"machine":"c-0","retryCount":1}'`
	)
	for _, tc := range []struct {
		name, plane, spec, status, created, annotations string
		answers                                         bool
		want                                            detect.Verdict
	}{
		{name: "the oldest wording", plane: oldest, spec: withVM, created: "10:00", want: detect.Found},
		{name: "the newest wording", plane: newest, spec: withVM, created: "10:00", want: detect.Found},
		{name: "a young VM", plane: newest, spec: withVM, created: "11:57", want: detect.Unknown},
		{name: "a slow clone", plane: newest, spec: withVM, status: cloned, created: "10:00", want: detect.Unknown},
		{name: "replaced again and again", plane: newest, spec: withVM, created: "11:57", annotations: retried, want: detect.Found},
		{name: "only the management cluster is cut off", plane: newest, spec: withVM, created: "10:00", answers: true, want: detect.Suspected},
		{name: "no VM", plane: oldest, created: "10:00", want: detect.Clear},
		{name: "restored without its status", spec: withVM, created: "10:00", want: detect.Clear},
		{name: "initialised, with no Node yet", plane: "initialized: true", spec: withVM, created: "10:00", want: detect.Clear},
	} {
		files := map[string]string{"management/all.yaml": dump("machines,kubeadmcontrolplanes",
			fmt.Sprintf(firstMachine, tc.spec, tc.status, "2025-01-01T"+tc.created, tc.annotations), fmt.Sprintf(plane, tc.plane))}
		if tc.answers {
			files["workload/nodes.yaml"] = dump("nodes", firstNode)
		}
		report := detect.Run(readFiles(t, files))
		if got := report.Verdict("control-plane-never-initialises"); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
		if tc.want == detect.Found && report.Verdict("node-never-initialised") == detect.Suspected {
			t.Errorf("%s: the cloud provider is blamed too", tc.name)
		}
	}
}

func TestCertificatesOfAControlPlane(t *testing.T) {
	const (
		cluster = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {namespace: a, name: c}, status: {v1beta2: {conditions: [%s]}}}`
		down    = `{type: RemoteConnectionProbe, status: "False", reason: ProbeFailed}`
		up      = `{type: RemoteConnectionProbe, status: "True", reason: ProbeSucceeded}`
		past    = `certificatesExpiryDate: "2024-12-30T00:00:00Z"`
		future  = `certificatesExpiryDate: "2025-06-30T00:00:00Z"`
		logged  = `I0101 11:59:00.000000       1 controller.go:186] "Could not connect to workload cluster to fetch status" err="failed to create remote cluster client: ` +
			`error creating dynamic rest mapper for remote cluster \"%s\": Get \"https://192.0.2.1:6443/api?timeout=10s\": ` +
			`x509: certificate has expired or is not yet valid: current time 2025-01-01T11:59:00Z is %s"` + "\n"
		after = "after 2024-12-30T00:00:00Z"
	)
	for _, tc := range []struct {
		name, date, probe, log string
		want                   detect.Verdict
	}{
		{"expired and cut off", past, down, "", detect.Found},
		{"expired, in a release with no probe", past, "", "", detect.Suspected},
		{"renewed by hand", past, up, "", detect.Clear},
		{"cut off by something else", future, down, "", detect.Clear},
		{"a release with no date", "", "", "", detect.Unknown},
		{"a release with no date, and its log", "", "", fmt.Sprintf(logged, "a/c", after), detect.Found},
		{"another cluster's log", future, "", fmt.Sprintf(logged, "a/c-2", after), detect.Clear},
		{"a clock that is behind", future, down, fmt.Sprintf(logged, "a/c", "before 2025-01-02T00:00:00Z"), detect.Clear},
	} {
		files := map[string]string{"management/all.yaml": dump("machines,clusters",
			fmt.Sprintf(firstMachine, withVM, "nodeRef: {name: c-1}, "+tc.date, "2023-12-30T00:00", ""), fmt.Sprintf(cluster, tc.probe))}
		if tc.log != "" {
			files["management/capi-kubeadm-control-plane-controller-manager.log"] = tc.log
		}
		if got := detect.Run(readFiles(t, files)).Verdict("certificates-expired"); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestTicketsAboutAnEndpoint(t *testing.T) {
	const (
		unreachable = `"Connect failed" err="error creating HTTP client and mapper: cluster is not reachable: Get \"https://192.0.2.1:6443/?timeout=5s\": `
		waits       = "The control plane stays at WaitingForKubeadmInit.\n\n"
	)
	for text, want := range map[string]string{
		waits + unreachable + `context deadline exceeded"`:                                                "control-plane-never-initialises",
		waits + unreachable + "context deadline exceeded\"\n\nThe VSphereVM says WaitingForIPAllocation.": "",
		waits: "",
		"error execution phase wait-control-plane: couldn't initialize a Kubernetes cluster": "control-plane-never-initialises",
		unreachable + `x509: certificate has expired or is not yet valid"`:                   "certificates-expired",
		"Unable to connect to the server: x509: certificate has expired or is not yet valid": "certificates-expired",
	} {
		report := detect.Run(readFiles(t, map[string]string{"ticket.txt": text + "\n"}))
		for _, name := range []string{"control-plane-never-initialises", "certificates-expired"} {
			if got := report.Verdict(name); (got == detect.Suspected) != (name == want) {
				t.Errorf("%s says %s of:\n%s", name, got, text)
			}
		}
	}
}
