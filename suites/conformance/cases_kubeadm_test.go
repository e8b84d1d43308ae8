//go:build conformance

package conformance_test

import (
	"slices"

	"github.com/vrepro/vrepro/scenarios"
)

// kubeadmComparisons has each provider alone, both together, and both with the core manager.
func kubeadmComparisons() []*comparison {
	const life, both = "scenarios/healthy-life.yaml", "kubeadm-control-plane+kubeadm-bootstrap"
	const leak, quorum = "../weaknesses/control-plane-leaks-parts.yaml", "../weaknesses/remediation-loses-quorum.yaml"
	return slices.Concat(
		against("capi+"+both, []*comparison{
			{scenario: "dual-mounts", arm: "repair", params: scenarios.Params{"controlPlane": "1"}, extended: true},
			{scenario: leak, arm: "workers", extended: true},
			{scenario: leak, arm: "reproduce", extended: true},
			{scenario: leak, arm: "lost-reply", extended: true},
			{scenario: quorum, arm: "reproduce", extended: true},
			{scenario: quorum, arm: "three-nodes", extended: true},
		}),
		against(both, []*comparison{
			{scenario: "stale-etcd-member", arm: "reproduce", params: scenarios.Params{"stuckFor": "15m"}},
			{scenario: life, arm: "tkg"},
			{scenario: "stale-etcd-member", arm: "repair", extended: true},
			{scenario: "control-plane-never-initialises", arm: "no-image", extended: true},
		}),
		against("kubeadm-control-plane", []*comparison{{scenario: "certificates-expired", arm: "reproduce", extended: true}}),
		against("kubeadm-bootstrap", []*comparison{{scenario: life, arm: "tkg", extended: true}}),
	)
}
