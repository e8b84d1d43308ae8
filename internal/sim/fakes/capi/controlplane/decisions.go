package controlplane

import "github.com/vrepro/vrepro/internal/sim/component"

const (
	memberRemoval     = "member-removal"
	memberHealth      = "member-health"
	unmatchedMember   = "unmatched-member"
	preflightChecks   = "preflight-checks"
	unsafeRemediation = "unsafe-remediation"
	secondFailure     = "replacement-while-unhealthy"
	certificateExpiry = "certificate-expiry"
)

// Decisions are those of the KubeadmControlPlane controller.
func Decisions() []component.Decision {
	return []component.Decision{
		{Name: memberRemoval, Doc: "When does it remove a Machine's etcd member?", Choices: []component.Choice{
			{Name: "in-hook", Doc: "In a pre-terminate hook, whoever deletes the Machine."},
			{Name: "before-deleting", Doc: "Just before it deletes the Machine itself, and so not when anyone else does.", Before: "v1.9.0"},
		}},
		{Name: memberHealth, Doc: "How does it judge an etcd member?", Choices: []component.Choice{
			{Name: "listed", Doc: "A member is healthy if it is in the list."},
			{Name: "asked", Doc: "It connects to each member, through that member's kubelet.", Before: "v1.14.2"},
		}},
		{Name: unmatchedMember, Doc: "What does it do about an etcd member that has no Machine?", Choices: []component.Choice{
			{Name: "wait-for-nodes", Doc: "It removes the member once all its Machines have Nodes."},
			{Name: "remove", Doc: "It removes the member at once, even one whose Node has yet to be linked to its Machine."},
			{Name: "keep", Doc: "It leaves the member."},
		}},
		{Name: preflightChecks, Doc: "Does it wait for its Machines to be healthy before it adds or deletes one?", Choices: []component.Choice{
			{Name: "wait", Doc: "It waits."},
			{Name: "skip", Doc: "It waits only for a deletion to end."},
		}},
		{Name: unsafeRemediation, Doc: "What does it do when a remediation could cost etcd its quorum?", Choices: []component.Choice{
			{Name: "refuse", Doc: "It leaves the Machine, and says why."},
			{Name: "proceed", Doc: "It deletes the Machine, even the only one."},
		}},
		{Name: secondFailure, Doc: "Does it replace a remediated Machine while another is unhealthy?", Choices: []component.Choice{
			{Name: "if-safe", Doc: "It does, if the quorum would survive a replacement that fails too."},
			{Name: "wait", Doc: "It waits for the other to recover.", Before: "v1.14.2"},
		}},
		{Name: certificateExpiry, Doc: "Does it know when a Machine's certificates expire?", Choices: []component.Choice{
			{Name: "record", Doc: "It annotates the KubeadmConfig, and honours `spec.rollout.before`."},
			{Name: "ignore", Doc: "It does neither.", Before: "v1.3.0"},
		}},
	}
}
