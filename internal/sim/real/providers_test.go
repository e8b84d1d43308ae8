package real

import (
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/fixtures"
)

func TestTheCloudProvidersCheckoutNeedsNoDescriptor(t *testing.T) {
	g := gomega.NewWithT(t)
	dir := writeCheckout(t, map[string]string{"cmd/vcpctl/main.go": "", "cmd/vsphere-cloud-controller-manager/main.go": ""})
	programs, err := Load("cloud-provider=" + dir)
	g.Expect(programs, err).To(gomega.ConsistOf(gomega.And(
		gomega.HaveField("Version", gomega.HaveSuffix("/cmd/vsphere-cloud-controller-manager")),
		gomega.HaveField("Args", gomega.ContainElement("--cloud-config=$(dir)/vsphere.conf")), gomega.HaveField("Files", gomega.HaveKey("vsphere.conf")),
	)))
	g.Expect(programs[0].WhyUnfit(fixtures.World{Flavour: fixtures.TKG})).To(gomega.BeEmpty())
	g.Expect(programs[0].WhyUnfit(fixtures.World{Flavour: fixtures.Supervisor})).To(gomega.ContainSubstring("use the flavour tkg"))

	programs, err = Load("cloud-provider=" + filepath.Join(dir, "cmd/vcpctl"))
	g.Expect(programs, err).To(gomega.ConsistOf(gomega.HaveField("Version", gomega.HaveSuffix("/cmd/vcpctl"))))
}

func TestACheckoutThatNoWorldServesIsRefusedBeforeItIsBuilt(t *testing.T) {
	for _, test := range []struct{ component, module, want string }{
		{"vm-operator", "github.com/vmware-tanzu/vm-operator", "availability zones"},
		{"cns", "sigs.k8s.io/vsphere-csi-driver/v3", "(CNS)"},
		{"csi", `"sigs.k8s.io/vsphere-csi-driver" // old`, "(CNS)"},
	} {
		g := gomega.NewWithT(t)
		dir := writeCheckout(t, map[string]string{
			"go.mod": "module " + test.module + "\n", "d.yaml": "formatVersion: 1\ncheckout: .\ncomponent: " + test.component + "\n",
		})
		g.Expect(Load(test.component + "=" + dir)).Error().To(gomega.MatchError(gomega.ContainSubstring(test.want)))
		g.Expect(Load(test.component + "=" + filepath.Join(dir, "d.yaml"))).To(gomega.HaveLen(1))
	}
	own := writeCheckout(t, map[string]string{"go.mod": "module github.com/vmware-tanzu/vm-operator-lite\n"})
	gomega.NewWithT(t).Expect(Load("vm-operator=" + own)).To(gomega.HaveLen(1))
}
