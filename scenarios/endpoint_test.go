package scenarios

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/vrepro/vrepro/internal/sim"
)

func TestAnAPIServerStopsAnsweringWithItsEtcd(t *testing.T) {
	t.Parallel()
	session, err := mustParse(t, guestWorld, nil).Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer session.World.Close()
	config, err := session.World.Config(sim.Workload)
	if err != nil {
		t.Fatal(err)
	}
	config.Timeout = 10 * time.Second
	for _, stage := range []struct{ steps, outsidersSee string }{
		{`
- remember: {plane: "etcdMembers[0].name"}
- scale: {pool: md-0, by: 1}
- guest: {vm: $(plane), condition: slow-boot, delay: 1h, boots: 1}
- resetVM: $(plane)
- expect:
    within: 20m
    holdsFor: 20m
    that:
      nobody can mark the stored Nodes: workload.nodes.size() == 2 && workload.nodes.all(n, n.condition('Ready').status == 'True')
      Cluster API has lost them: machines.all(m, m.condition('NodeReady').reason == 'ConnectionDown')
      and the control plane: kubeadmcontrolplanes[0].condition('EtcdClusterHealthy').reason == 'ConnectionDown'
      the new node cannot join: file(created.machines[0].name(), '/var/log/cloud-init-output.log').contains('no route to host')
`, "connection refused"},
		{`
- expect: {within: 1h, that: {all catch up when it is back: healthy && workload.nodes.size() == 3}}
`, ""},
	} {
		played, err := session.Inject(t.Context(), "steps", []byte(stage.steps), false)
		if err != nil || played.Failure != nil {
			t.Fatalf("%v %+v", err, played.Failure)
		}
		_, err = discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion()
		if (err == nil) != (stage.outsidersSee == "") || err != nil && !strings.Contains(err.Error(), stage.outsidersSee) {
			t.Errorf("an outsider got %v, want %q", err, stage.outsidersSee)
		}
	}
}

func TestMistakesAboutAControlPlaneAreRefused(t *testing.T) {
	for _, tc := range []struct{ from, to, want string }{
		{"replicas: $(controlPlane)", "replicas: 1, certificatesLeft: 7d", `"7d" is not a duration from 1h to 8760h`},
		{"replicas: $(controlPlane)}", "replicas: 1, certificatesLeft: 2h}, absent: true", "an absent cluster gets new certificates"},
		{"name: shop,", "name: shop, networkPlugin: Calico,", `"Calico" is not a valid name`},
	} {
		_, err := Parse("f.yaml", []byte(strings.Replace(guestWorld, tc.from, tc.to, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v\nwant %s", tc.to, err, tc.want)
		}
	}
}
