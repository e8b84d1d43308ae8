package scenarios

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
)

func TestArtifactsKeepTheGuestLogsOfReplacedMachines(t *testing.T) {
	t.Parallel()
	result := mustRun(t, mustParse(t, `formatVersion: 1
name: replaced
world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}]
sequences:
  replace:
  - remember: {old: "machines.filter(m, m.name().contains('md-0'))[0].name()"}
  - delete: {resource: machines, name: $(old)}
  - expect: {within: 10m, that: {it is replaced: "healthy && !vcenter.vms.exists(v, v.name == old)"}}
arms: [{kind: control, steps: [replace, replace]}]
`, nil), "control", RunOptions{Seed: 1})
	g := gomega.NewWithT(t)
	g.Expect(result.Passed).To(gomega.BeTrue(), result.String())
	// One booted before the arm, one came and went in it, and one is left.
	logs, err := filepath.Glob(filepath.Join(result.Artifacts, "guests", "shop-md-0-*", "cloud-init-output.log"))
	g.Expect(logs, err).To(gomega.HaveLen(3))
	for _, log := range logs {
		g.Expect(os.ReadFile(log)).To(gomega.MatchRegexp(`(?s)\ACloud-init running 'init'\n[^']*'modules:final'[^']*\z`))
	}
}
