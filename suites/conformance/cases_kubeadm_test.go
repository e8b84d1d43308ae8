//go:build conformance

package conformance_test

import "github.com/vrepro/vrepro/scenarios"

const kubeadmProviders = "kubeadm-control-plane+kubeadm-bootstrap"

func kubeadmComparisons() []*comparison {
	return []*comparison{
		{scenario: "stale-etcd-member", arm: "reproduce", params: scenarios.Params{"stuckFor": "15m"}},
		{scenario: "scenarios/healthy-life.yaml", arm: "tkg"},
		{scenario: "stale-etcd-member", arm: "repair", extended: true},
		{scenario: "certificates-expired", arm: "reproduce", extended: true},
		{scenario: "control-plane-never-initialises", arm: "no-image", extended: true},
	}
}
