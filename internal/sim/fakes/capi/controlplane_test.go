package capi_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/kube"
)

func TestARolloutWaitsForAMachineThatNeverJoins(t *testing.T) {
	for release, events := range map[string]int{"v1.4.0": 1, newest: 0} {
		t.Run(release, func(t *testing.T) {
			const etcd = controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition
			w := newWorld(t, release, 3, 0)
			wantWaiting := func(message string) *clusterv1.Machine {
				t.Helper()
				machine := w.members()[3]
				w.wantText(conditions.GetMessage(machine, clusterv1.MachineNodeHealthyCondition), message)
				w.wantText(conditions.GetMessage(machine, etcd), message)
				w.wantText(conditions.GetMessage(w.plane(), clusterv1.MachinesReadyCondition), message)
				return machine
			}
			edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) {
				p.Spec.Version, p.Spec.KubeadmConfigSpec.PreKubeadmCommands = newVersion, []string{unbootable}
			})
			w.Advance(15 * time.Second)
			wantWaiting("Waiting for VSphereMachine to report spec.providerID")
			w.Advance(3 * time.Minute)
			first := wantWaiting("Waiting for a Node with spec.providerID vsphere://")
			plane := w.plane()
			w.wantText(conditions.GetMessage(plane, controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition), "* Machine "+first.Name+":\n  * EtcdMemberHealthy: Waiting for a Node")
			w.wantText(legacy.GetMessage(plane, controlplanev1.MachinesSpecUpToDateV1Beta1Condition), "Rolling 3 replicas with outdated spec (1 replicas up to date)")
			w.wantText(legacy.GetMessage(plane, controlplanev1.ResizedV1Beta1Condition), "Scaling down control plane to 3 replicas (actual 4)")
			want(w, "lowest version", plane.Status.Versions[0].Version, oldVersion)
			want(w, "events", len(kube.List[corev1.Event](w.ManagementClient, client.MatchingFields{"message": "Machine tenant/" + first.Name + " has unhealthy Node"})), events)

			w.Advance(10 * time.Minute)
			second := wantWaiting("Waiting for a Node")
			w.wantText(second.Annotations[controlplanev1.RemediationForAnnotation], first.Name)

			edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) { p.Spec.KubeadmConfigSpec.PreKubeadmCommands = nil })
			w.Advance(2 * time.Minute)
			want(w, "still there once it is outdated", wantWaiting("Waiting for a Node").Name, second.Name)
			edit(w, second.Name, func(m *clusterv1.Machine) { m.Annotations[clusterv1.RemediateMachineAnnotation] = "" })
			w.Advance(time.Minute)
			want(w, "remediated", w.plane().Status.LastRemediation.Machine, second.Name)
			want(w, "retries", *w.plane().Status.LastRemediation.RetryCount, 1)
			w.Advance(10 * time.Minute)
			w.wantRunning(w.members(), 3)
			want(w, "version", w.plane().Status.Versions[0], clusterv1.StatusVersion{Version: newVersion, Replicas: 3})
			w.wantQuiet()
		})
	}
}

func TestControlPlaneRemediationKeepsQuorum(t *testing.T) {
	w := newWorld(t, newest, 3, 0)
	first := w.members()[0]
	w.cutOff(first)
	w.Advance(10 * time.Minute)
	w.wantRunning(w.members(), 3)
	want(w, "remediated", w.plane().Status.LastRemediation.Machine, first.Name)
	want(w, "etcd members", len(w.Workload.Etcd.Members()), 3)

	w.cutOff(w.members()[:2]...)
	w.removals = nil
	w.Advance(time.Hour)
	want(w, "removals", len(w.removals), 0)
	w.wantText(conditions.GetMessage(w.members()[0], clusterv1.MachineOwnerRemediatedCondition), "Failed to check etcd cluster health before remediation")
	want(w, "available", conditions.IsTrue(w.cluster(), clusterv1.AvailableCondition), false)
}

func TestANewInfrastructureTemplateRollsTheControlPlane(t *testing.T) {
	w := newWorld(t, "v1.1.5", 1, 0)
	edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) {
		p.Spec.MachineTemplate.Spec.InfrastructureRef.Name = "large"
	})
	w.Advance(5 * time.Minute)
	w.wantRunning(w.members(), 1)
	w.wantText(w.members()[0].Spec.InfrastructureRef.Name, "large-")
	want(w, "etcd members", len(w.Workload.Etcd.Members()), 1)
	want(w, "Nodes", len(kube.List[corev1.Node](w.WorkloadClient)), 1)
}

func TestAControlPlaneMachineIsNotReadyWithoutKubeadmsMarks(t *testing.T) {
	w := newWorld(t, newest, 1, 0)
	node := w.node(w.members()[0].Name)
	node.Labels, node.Spec.Taints = nil, nil
	w.Must(w.WorkloadClient.Save(t.Context(), node))
	w.Advance(time.Minute)
	w.wantText(conditions.GetMessage(w.members()[0], clusterv1.MachineReadyCondition), "NodeKubeadmLabelsAndTaintsSet", "control-plane label and the", ":NoSchedule taint")
}
