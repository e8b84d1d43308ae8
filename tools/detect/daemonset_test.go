package detect_test

import (
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/detect"
)

func TestADaemonSetIsBlamedOnlyForAVolumeThatIsWaitedFor(t *testing.T) {
	const management = `$ kubectl get machines -A -o yaml
apiVersion: v1
kind: List
items:
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  metadata: {namespace: prod, name: m1, deletionTimestamp: "2025-01-01T10:00:00Z", labels: {cluster.x-k8s.io/cluster-name: shop}}
  spec: {clusterName: shop}
  status:
    nodeRef: {name: n1}
    conditions:
    - {type: VolumeDetachSucceeded, status: "False", reason: WaitingForVolumeDetach, message: Waiting for node volumes to be detached}
`
	const workload = `$ kubectl get nodes,pods,persistentvolumes,volumeattachments -A -o yaml
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2025-01-01T12:00:00Z"}]}}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: logs, name: shipper-x, ownerReferences: [{kind: DaemonSet, name: shipper, controller: true}]}
  spec: {nodeName: n1, volumes: [{name: spool, persistentVolumeClaim: {claimName: spool}}]}
  status: {phase: Running}
`
	const volumes = `- {apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {csi: {driver: cephfs.csi.ceph.com, volumeHandle: h}, claimRef: {namespace: logs, name: spool}}}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata: {name: a}
  spec: {attacher: cephfs.csi.ceph.com, nodeName: n1, source: {persistentVolumeName: v}}
  status: {attached: true}
`
	const lastCondition = "volumes to be detached}\n"
	listing := func(claim string) string {
		return lastCondition + `    v1beta2: {conditions: [{type: Deleting, status: "True", reason: WaitingForVolumeDetach,
      message: "Waiting for Node volumes to be detached (started at 2025-01-01T10:01:00Z)\n* PersistentVolumeClaims: ` + claim + "\"}]}\n"
	}
	for name, tc := range map[string]struct {
		edits []string
		want  detect.Verdict
	}{
		"an old release":                  {nil, detect.Found},
		"a deletion that has just begun":  {[]string{"T10:00:00Z", "T11:58:00Z"}, detect.Unknown},
		"no volumes collected":            {[]string{volumes, "", ",persistentvolumes,volumeattachments", ""}, detect.Suspected},
		"no workload cluster":             {[]string{workload + volumes, ""}, detect.Unknown},
		"a StatefulSet's pod":             {[]string{"kind: DaemonSet", "kind: StatefulSet"}, detect.Clear},
		"another volume is attached":      {[]string{"persistentVolumeName: v", "persistentVolumeName: other"}, detect.Clear},
		"a new release waits for another": {[]string{lastCondition, listing("logs/spool-2")}, detect.Clear},
		"an ephemeral volume is listed": {[]string{
			lastCondition, listing("logs/shipper-x-spool"), "persistentVolumeClaim: {claimName: spool}", "ephemeral: {}", "logs, name: spool", "logs, name: shipper-x-spool",
		}, detect.Found},
		"a wait that timed out": {[]string{lastCondition, lastCondition + "    - {type: PreTerminateDeleteHookSucceeded, status: \"True\"}\n"}, detect.Clear},
	} {
		t.Run(name, func(t *testing.T) {
			const detector = "daemonset-volume-blocks-deletion"
			edit := strings.NewReplacer(tc.edits...).Replace
			files := map[string]string{"management/machines.yaml": edit(management)}
			if text := edit(workload + volumes); text != "" {
				files["workload/all.yaml"] = text
			}
			report := detect.Run(readFiles(t, files))
			if got := report.Verdict(detector); got != tc.want {
				t.Errorf("got %s, want %s: %+v", got, tc.want, resultsOf(report, detector))
			}
		})
	}
}
