package scenarios

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func TestMistakesInTheInventoryStep(t *testing.T) {
	mustRefuseSteps(t, map[string]string{
		"inventory: {}":                              "inventory needs one of",
		"inventory: {rename: /dc0/vm/a}":             "inventory needs one of",
		"inventory: {create: kubernetes}":            "is not the path of a folder (/dc0/vm/NAME)",
		"inventory: {remove: /dc0/vm}":               "is not the path of",
		"inventory: {remove: /dc0/vm/a/..}":          "is not the path of",
		"inventory: {create: /dc0/network/a/b}":      "is not the path of",
		"inventory: {rename: /dc0/vm/a, to: /dc0/b}": "a name in vCenter cannot have",
	})
}

func TestEachContainerOfACrashLoopHasItsOwnLog(t *testing.T) {
	t.Parallel()
	world, play := openAccessWorld(t)
	const secret, refusal, login = "patch: {in: workload, resource: secrets, name: vsphere-config-secret, merge: ", "failed to init controller", "New session ID"
	config, err := world.Config("workload")
	if err != nil {
		t.Fatal(err)
	}
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("vmware-system-csi")
	expectLog := func(when string, previous bool, refusals, logins int) {
		t.Helper()
		list, err := pods.List(t.Context(), metav1.ListOptions{LabelSelector: "app=vsphere-csi-controller"})
		if err != nil || len(list.Items) != 1 {
			t.Fatalf("%s: got %v and %v, want one pod", when, list, err)
		}
		text, err := pods.GetLogs(list.Items[0].Name, &corev1.PodLogOptions{Container: "vsphere-csi-controller", Previous: previous}).DoRaw(t.Context())
		if log := string(text); (err != nil) != (refusals+logins == 0) || strings.Count(log, refusal) != refusals || strings.Count(log, login) != logins {
			t.Errorf("%s, previous=%t: got %v and\n%s", when, previous, err, log)
		}
	}
	expectLog("before any crash", true, 0, 0)
	play("[" + secret + "{data: {thumbprint: null}}}, restart: csi, advance: 2m]")
	expectLog("during the back-off", false, 1, 0)
	expectLog("during the back-off", true, 1, 0)
	play("[" + secret + `{stringData: {insecure-flag: "true"}}}, advance: 5m]`)
	expectLog("once it runs", false, 0, 1)
	expectLog("once it runs", true, 1, 0)
}
