// Package binaries finds or fetches the programs that a control plane needs.
package binaries

// Set locates the programs, and says where they came from.
type Set struct {
	APIServer string `json:"kubeAPIServer"`
	Etcd      string `json:"etcd"`
	Kubectl   string `json:"kubectl"`
	// Source is KUBEBUILDER_ASSETS, cache, conda-forge or envtest-release.
	Source string `json:"source"`
}
