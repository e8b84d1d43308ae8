package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddressBehind(t *testing.T) {
	for route, want := range map[string]string{
		"default via 127.0.0.1 dev eth0 \n":   "127.0.0.1",
		"default via 203.0.113.1 dev eth0 \n": desktopAddress,
		"":                                    desktopAddress,
	} {
		if got := addressBehind(route); got != want {
			t.Errorf("the route %q gives %s, want %s", route, got, want)
		}
	}
}

// Check dials nothing.
func TestARemoteServerNeedsAnAddress(t *testing.T) {
	f := &backendFlags{backend: backendKubeconfig, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	content := `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a}}],
clusters: [{name: a, cluster: {server: "https://cluster.invalid:6443"}}]}`
	if err := os.WriteFile(f.kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := f.Check(0); err == nil || !strings.Contains(err.Error(), "--webhook-address") {
		t.Errorf("got %v, want advice to give an address", err)
	}
	f.address = "laptop.invalid"
	if err := f.Check(0); err != nil {
		t.Error(err)
	}
}
