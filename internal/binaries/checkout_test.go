package binaries

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheProgramOfACheckoutIsFoundOrTheReasonIsGiven(t *testing.T) {
	for name, test := range map[string]struct {
		packages    map[string]string
		dir         string
		main, error string
	}{
		"at the root":        {packages: map[string]string{".": "main", "cmd/tool": "main"}, main: "."},
		"kubebuilder's":      {packages: map[string]string{"cmd": "main", "api": "api"}, main: "cmd"},
		"under cmd":          {packages: map[string]string{".": "lib", "cmd/manager": "main", "hack/tool": "main"}, main: "cmd/manager"},
		"chosen by the user": {packages: map[string]string{"cmd/a": "main", "cmd/b": "main"}, dir: "cmd/b", main: "cmd/b"},
		"several":            {packages: map[string]string{"cmd/a": "main", "cmd/b": "main"}, error: "has several programs; give one of these folders"},
		"none":               {packages: map[string]string{".": "lib"}, error: "has a main package"},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "my checkout")
			for dir, name := range test.packages {
				must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
				must(t, os.WriteFile(filepath.Join(root, dir, "a.go"), []byte("package "+name), 0o644))
			}
			must(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module example.com/m\ngo 1.21\n"), 0o644))
			checkout, err := FindCheckout(filepath.Join(root, test.dir))
			must(t, err)
			found, err := checkout.findMain(t.Context(), goModule{command: "go", dir: checkout.Root}, nil)
			if test.error != "" {
				wantError(t, err, test.error)
			} else if want := filepath.Join(checkout.Root, test.main); err != nil || found != want {
				t.Errorf("found %q, %v; want %q", found, err, want)
			}
		})
	}
}
