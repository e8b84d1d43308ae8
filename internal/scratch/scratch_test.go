package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
)

func TestSweepTakesOnlyWhatWasAbandoned(t *testing.T) {
	g, root := gomega.NewWithT(t), t.TempDir()
	t.Setenv("TMPDIR", root)
	made := map[string]*Dir{}
	for _, purpose := range []string{"live", "abandoned", "kept", "removed"} {
		dir, err := New(purpose)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(os.WriteFile(filepath.Join(dir.Path, "data"), nil, 0o600)).To(gomega.Succeed())
		made[purpose] = dir
	}
	empty, err := New("empty")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	foreign := filepath.Join(root, "vrepro-notes")
	g.Expect(os.Mkdir(foreign, 0o700)).To(gomega.Succeed())

	g.Expect(made["abandoned"].owner.Close()).To(gomega.Succeed())
	g.Expect(made["removed"].Remove()).To(gomega.Succeed())
	made["kept"].Keep()
	empty.Keep()
	Sweep()

	g.Expect(filepath.Glob(root + "/*")).To(gomega.ConsistOf(made["live"].Path, made["kept"].Path, foreign))
	g.Expect(os.ReadDir(made["kept"].Path)).To(gomega.HaveLen(1))
	g.Expect(made["live"].Remove()).To(gomega.Succeed())
}
