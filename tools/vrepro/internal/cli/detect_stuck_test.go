package cli

import (
	"strings"
	"testing"
)

func TestWhatIsMissingAndWhatToRunNext(t *testing.T) {
	const (
		collect = "vrepro collect --kubeconfig FILE --workload-kubeconfig FILE --out site.tar.gz"
		ticket  = "NAME   PROVIDERID   PHASE          AGE\na-1                 Provisioning   3h\na-2                 Provisioning   2h\n\n" +
			"NAME   READY   STATUS    RESTARTS   AGE\nweb    0/1     Pending   0          4h\n"
		ofMachines = "events, machines, the log of capv-controller-manager, vCenter's VMs and tasks"
	)
	for _, tc := range []struct {
		input, format string
		want          []string
	}{
		// The second Machine needs what the first does, so that is said once.
		{ticket, "text", []string{"Missing   " + ofMachines, "Next      GOVC_URL=URL " + collect, "Missing   events, pods, nodes", "Next      " + collect}},
		{ticket, "markdown", []string{"- Missing: " + ofMachines, "- Next: `GOVC_URL=URL " + collect + "`", "- Missing: events, pods, nodes", "- Next: `" + collect + "`"}},
		{unitError, "text", []string{"Missing   kubeadmcontrolplanes", "Next      " + collect}},
	} {
		_, out, _ := runDetect(t, tc.input, "-", "-o", tc.format)
		var got []string
		for line := range strings.Lines(out) {
			if label := strings.TrimLeft(line, " -"); strings.HasPrefix(label, "Missing") || strings.HasPrefix(label, "Next") {
				got = append(got, strings.TrimSpace(line))
			}
		}
		for i, want := range tc.want {
			if len(got) != len(tc.want) || !strings.HasPrefix(got[i], want) {
				t.Fatalf("got %q, want %q, in\n%s", got, tc.want, out)
			}
		}
	}
}
