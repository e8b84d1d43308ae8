package capi_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// runKubeadm restarts the managers with choices such as "member-health=asked", and gives them half a minute.
func (w *world) runKubeadm(choices ...string) {
	for _, manager := range w.managers {
		manager.Stop()
	}
	w.managers = nil
	for _, c := range []component.Component{capi.Core(), capi.Bootstrap(), capi.ControlPlane()} {
		for _, d := range c.Decisions {
			for i, choice := range d.Choices {
				if slices.Contains(choices, d.Name+"="+choice.Name) {
					d.Choices[i].In = []string{newest}
				}
			}
		}
		w.managers = append(w.managers, w.Start(c, w.Management, newest))
	}
	w.Advance(30 * time.Second)
}

func TestKubeadmDecisionsAboutANewCluster(t *testing.T) {
	w := &world{Harness: planes.New(t, fixtures.TKG, inventory.Inventory{}), t: t}
	w.Start(component.Component{Name: "provider", Containers: []string{"provider"}, Releases: []string{"v1"}, Start: startProvider}, w.Management, "v1")
	w.Create(w.ManagementClient, clusterObjects(3, 1)...)
	edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) {
		p.Spec.KubeadmConfigSpec.Files = []bootstrapv1.File{{Path: "/key", ContentFrom: bootstrapv1.FileSource{Secret: bootstrapv1.SecretFileSource{Name: "absent", Key: "key"}}}}
	})
	hasData := func(m *clusterv1.Machine) bool { return m.Spec.Bootstrap.DataSecretName != nil }
	w.runKubeadm()
	w.Advance(time.Minute)
	want(w, "one Machine at a time", len(w.members()), 1)
	want(w, "data without its file", hasData(w.members()[0]), false)
	want(w, "data for an early worker", hasData(w.workers()[0]), false)

	w.runKubeadm("preflight-checks=skip", "member-removal=before-deleting", "missing-file-secret=empty", "worker-before-init=proceed", "worker-taint=omit")
	want(w, "initialized", conditions.IsTrue(w.cluster(), clusterv1.ClusterControlPlaneInitializedCondition), false)
	want(w, "all Machines at once", len(w.members()), 3)
	_, hooked := w.members()[2].Annotations[controlplanev1.PreTerminateHookCleanupAnnotation]
	want(w, "hook", hooked, false)
	want(w, "data with an empty file", slices.ContainsFunc(w.members(), hasData), true)
	data := get[corev1.Secret](w, *w.workers()[0].Spec.Bootstrap.DataSecretName).Data["value"]
	want(w, "taint", strings.Contains(string(data), clusterv1.NodeUninitializedTaint.Key), false)
}

func TestKubeadmDecisionsAboutOneMachine(t *testing.T) {
	w := newWorld(t, newest, 1, 0)
	only := w.members()[0]

	config := only.Spec.Bootstrap.ConfigRef.Name
	stored := func() bool { return *get[bootstrapv1.KubeadmConfig](w, config).Status.Initialization.DataSecretCreated }
	edit(w, config, func(c *bootstrapv1.KubeadmConfig) { c.Status.Initialization.DataSecretCreated = new(false) })
	w.Workload.Endpoint.Expiries = map[string]time.Time{only.Name: w.Engine.Now().Add(7*24*time.Hour + time.Hour)}
	w.runKubeadm("existing-secret=retry", "certificate-expiry=ignore")
	want(w, "stored, with a Secret in the way", stored(), false)
	want(w, "no date", w.members()[0].Status.CertificatesExpiryDate.IsZero(), true)
	w.runKubeadm()
	want(w, "stored", stored(), true)
	want(w, "no date", w.members()[0].Status.CertificatesExpiryDate.IsZero(), false)

	edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) { p.Spec.Rollout.Before.CertificatesExpiryDays = 7 })
	w.Advance(50 * time.Minute)
	want(w, "the Machine, until a week is left", w.members()[0].Name, only.Name)
	w.Advance(20 * time.Minute)
	w.wantRunning(w.members(), 1)
	want(w, "replaced", w.members()[0].Name != only.Name, true)

	only = w.members()[0]
	edit(w, only.Name, func(m *clusterv1.Machine) { m.Annotations[clusterv1.RemediateMachineAnnotation] = "" })
	w.runKubeadm()
	want(w, "remediated", w.plane().Status.LastRemediation.Machine, "")
	w.runKubeadm("unsafe-remediation=proceed")
	want(w, "remediated", w.plane().Status.LastRemediation.Machine, only.Name)
}

func TestKubeadmDecisionsAboutEtcd(t *testing.T) {
	w := newWorld(t, newest, 3, 0)
	etcd, members := &w.Workload.Etcd, w.members()

	w.Must(etcd.Add("ghost", "ghost"))
	w.runKubeadm("unmatched-member=keep")
	want(w, "members", len(etcd.Members()), 4)
	w.runKubeadm()
	want(w, "members", len(etcd.Members()), 3)

	// Its kubelet falls silent, and the health check is told to leave it.
	edit(w, members[1].Name, func(m *clusterv1.Machine) { m.Annotations[clusterv1.MachineSkipRemediationAnnotation] = "" })
	node := w.node(members[1].Name)
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	w.Must(w.WorkloadClient.Save(t.Context(), node))
	memberIsHealthy := func() bool {
		return conditions.IsTrue(w.members()[1], controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition)
	}
	w.runKubeadm("member-health=asked")
	want(w, "healthy, when asked", memberIsHealthy(), false)
	w.runKubeadm()
	want(w, "healthy, when listed", memberIsHealthy(), true)

	edit(w, "plane", func(p *controlplanev1.KubeadmControlPlane) {
		p.Spec.KubeadmConfigSpec.PreKubeadmCommands = []string{unbootable}
	})
	edit(w, members[0].Name, func(m *clusterv1.Machine) { m.Annotations[clusterv1.RemediateMachineAnnotation] = "" })
	w.runKubeadm("replacement-while-unhealthy=wait")
	w.Advance(2 * time.Minute)
	want(w, "Machines, with no replacement", len(w.members()), 2)
	w.runKubeadm()
	want(w, "Machines", len(w.members()), 3)

	w.Must(etcd.Add("joining", "joining"))
	w.runKubeadm()
	want(w, "members, while a Machine has no Node", len(etcd.Members()), 3)
	w.runKubeadm("unmatched-member=remove")
	want(w, "members", len(etcd.Members()), 2)
}
