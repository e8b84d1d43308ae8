package e2e

import (
	"strings"
	"testing"
)

// typed is a command from a published report, and what the report says that it shows.
type typed struct {
	command string
	shows   []string
	// status is not 0 for a command that is wrong as published.
	status int
}

// follow fills the placeholders in, and types each command. watch shows one frame.
func (term *terminal) follow(placeholders []string, commands []typed) {
	term.t.Helper()
	fill := strings.NewReplacer(placeholders...)
	for _, c := range commands {
		for i := range c.shows {
			c.shows[i] = fill.Replace(c.shows[i])
		}
		term.exits(c.status, `watch() { "$@"; }; `+fill.Replace(c.command), c.shows...)
	}
}

func shows(command string, patterns ...string) typed { return typed{command: command, shows: patterns} }

func wrong(command string, patterns ...string) typed {
	return typed{command: command, shows: patterns, status: 1}
}

func (term *terminal) curedAfter(duration string) {
	term.t.Helper()
	term.run("vrepro advance " + duration)
	term.run("vrepro status", " is cured")
}

// publishedReports each take a lab of their incident, as `up` leaves it.
func publishedReports() map[string]func(*testing.T, *terminal) {
	return map[string]func(*testing.T, *terminal){
		"vcenter-disconnect": followVCenterDisconnectReport, "image-deletion": followImageDeletionReport,
		"label-reorder": followLabelReorderReport, "dual-mounts": followDualMountsReport,
	}
}

func followVCenterDisconnectReport(t *testing.T, term *terminal) {
	term.exits(1, "vrepro status", "vcenter-disconnect is found")
	term.run("kubectl get vspherevms -n prod", `^shop-md-0-\S+ +12[0-9]m$`)
	term.run("kubectl logs -n capv-system deploy/capv-controller-manager --tail 6 | tee tail && wc -l <tail",
		`vspheremachine-controller/prod/\S+: waiting for ready state`, "updated vm", "status.ready not found", `^ *6$`)
	term.background("kubectl logs -f -n capv-system deploy/capv-controller-manager --tail 0", "followed")
	term.awaitOutput("followed", "waiting for ready state")

	term.follow(nil, []typed{
		shows("kubectl get deployments -A | grep capv", `capv-system +capv-controller-manager +1/1`),
		// The report offers two namespaces, and a site has one of them.
		wrong("kubectl rollout restart deployment -n vmware-system-capv capv-controller-manager", "not found"),
		shows("kubectl rollout restart deployment -n capv-system capv-controller-manager", "restarted"),
	})
	term.run("kubectl rollout status deployment -n capv-system capv-controller-manager --timeout 2m", "successfully rolled out")
	term.follow(nil, []typed{shows("kubectl get pods -A | grep capv", `capv-controller-manager-\S+ +1/1 +Running +0 +\d+s`)})
	term.curedAfter("10m")
	term.run("govc tasks", "CloneVM", "Destroy")

	t.Run("a pause", func(t *testing.T) {
		term := term.on(t)
		term.run(`kubectl patch cluster shop -n prod --type merge -p '{"spec": {"paused": true}}' && kubectl scale md shop-md-0 -n prod --replicas 4`)
		term.exits(1, "vrepro advance 1h && vrepro status", "has 4 Machines, and should have 5", "cluster-paused is found")
		term.run(`kubectl patch cluster shop -n prod --type merge -p '{"spec": {"paused": false}}'`)
		term.curedAfter("10m")
	})
}

func followImageDeletionReport(t *testing.T, term *terminal) {
	node := term.run("kubectl get ma -n retail | awk '/Deleting/ {print $1}'", `\Aorders-workers-\S+\n\z`)
	placeholders := []string{"<affected cluster namespace>", "retail", "<affected cluster name>", "orders", "<deleting node name>", node,
		"<old>", "photon-kube-v1.32.3---vmware.1", "<new>", "photon-kube-v1.33.1---vmware.1"}
	term.follow(placeholders, []typed{
		shows("kubectl get vm -o wide -n <affected cluster namespace>", "poweredOn .* <old> ", "poweredOn .* <new> "),
		shows("kubectl get virtualmachineimage", `\ANAME .*\n<new> .*\n\z`),
		shows("kubectl describe cluster <affected cluster name> -n <affected cluster namespace>",
			`Failed to get VirtualMachineImage <old>: VirtualMachineImage.vmoperator.vmware.com "<old>" not found`),
		shows("kubectl logs -n vmware-system-vmop deploy/vmop-controller-manager", "error validating image hardware version for PVC"),
		shows("kubectl logs -n vmware-system-capw deploy/capi-controller-manager", "Waiting for machine 1 of 1 to be deleted", "Waiting for node volumes to be detached"),
		wrong("kubectl label vm <deleting node name> -n retail a=b", `admission webhook "default.validating.virtualmachine.vmoperator.vmware.com" denied the request`),

		shows("kubectl config use-context workload"),
		shows("kubectl get nodes", "^<deleting node name> +Ready,SchedulingDisabled"),
		shows("kubectl get pods -A -o wide | grep <deleting node name>", `\Adefault +agent-.*\nkube-system +network-plugin-.*\n\z`),
		shows("kubectl get volumeattachments -A | grep <deleting node name>", " true "),
		// That is the Deployment's name, not a pod's.
		wrong("kubectl logs -n vmware-system-csi vsphere-csi-controller -c csi-attacher", `pods "vsphere-csi-controller" not found`),
		shows("kubectl logs -n vmware-system-csi deploy/vsphere-csi-controller -c csi-attacher",
			`Time out to update VirtualMachines "<deleting node name>" with Error: admission webhook .* spec.imageName: Invalid value: "<old>"`),
		shows("kubectl describe pod", `(?s)Events:.*FailedAttachVolume +1\d\dm .*Multi-Attach`),

		shows("kubectl config use-context management"),
		shows("kubectl get contentsources -A", `^[0-9a-f-]{36} `),
		shows(`echo '<Envelope/>' >image.ovf && govc library.import -n <old> kubernetes image.ovf`),
		shows("kubectl rollout restart deploy -n vmware-system-vmop vmop-controller-manager", "restarted"),
		shows("vrepro advance 1m"),
		shows("kubectl get virtualmachineimage", "^<old> "),
		shows("vrepro advance 30m"),
		shows("watch kubectl get vm,ma -o wide -n <affected cluster namespace>", `\ANAME.*\n(virtualmachine.* <new> .*\n){3}\nNAME.*\n(machine.* Running .*\n){3}\z`),
	})
	term.curedAfter("1m")

	t.Run("a detach timeout", func(t *testing.T) {
		term := term.on(t)
		term.run("vrepro reset")
		// This release of Cluster API does not hand a pool's timeouts down to Machines that exist.
		term.run(`kubectl get ma -n retail -o name | xargs kubectl patch -n retail --type merge -p '{"spec": {"deletion": {"nodeVolumeDetachTimeoutSeconds": 600}}}'`)
		term.curedAfter("1h")
	})
	t.Run("deleting the webhook, which reset undoes", func(t *testing.T) {
		term := term.on(t)
		term.run("vrepro reset && kubectl delete validatingwebhookconfiguration vmware-system-vmop-validating-webhook-configuration")
		term.curedAfter("1h")
		term.exits(1, "vrepro reset && vrepro status", "image-deletion is found")
	})
}

func followLabelReorderReport(_ *testing.T, term *terminal) {
	term.follow(nil, []typed{
		shows("kubectl get tkc -A", "^NAMESPACE +NAME +CONTROL PLANE +WORKER +TKR NAME +AGE +READY +TKR COMPATIBLE +UPDATES AVAILABLE", `^test-namespace +test-cluster +1 +2 .* True +True`),
		shows("kubectl describe tkc -n test-namespace test-cluster |tail -10",
			`PhaseChanged .*\(x\d+ over .*tanzukubernetescluster-status-controller +cluster changes from running phase to updating phase`, "from updating phase to running phase"),
		shows("kubectl get machineset -A", `(?s)(test-cluster-node-pool-1-.*){2}`, `test-cluster-node-pool-2-\S+ +test-cluster +1 +1 +1 `),
		shows("kubectl logs -n vmware-system-capw deploy/capi-controller-manager",
			`Rotating KubeadmConfigTemplate/test-cluster-node-pool-1-bootstrap-\w+, new name test-cluster-node-pool-1-bootstrap-\w+`),
		shows("kubectl describe cluster -n test-namespace test-cluster | grep Generation", `^  Generation: +(\d\d|[89])`),
	})
	edit := func(change string) {
		term.write("editor", "#!/bin/sh\nsed '"+change+"' \"$1\" >edited && cp edited \"$1\"\n")
		term.run("chmod +x editor && KUBE_EDITOR=./editor kubectl edit tkc -n test-namespace test-cluster", "edited")
	}
	edit(`s/^\( *\)zone: east/&\n\1rack: r1/`)
	term.exits(1, "vrepro advance 20m && vrepro status", "has 3 labels")
	edit("/zone: east/d; /rack: r1/d")
	term.curedAfter("20m")
	term.curedAfter("4h")
}

func followDualMountsReport(_ *testing.T, term *terminal) {
	stuck := term.run("kubectl get machines -n finance | awk '/Provisioned/ {print $1}'", `\Aledger-\S+\n\z`)
	placeholders := []string{"<ns>", "finance", "<cluster>", "ledger", "<stuck>", stuck, "<kcp>", term.run("kubectl get kcp -n finance -o jsonpath='{.items[0].metadata.name}'")}
	const disable, enable = `--type=merge -p='{"spec":{"topology":{"controlPlane":{"machineHealthCheck":{"enable":false}}}}}'`,
		`--type=merge -p='{"spec":{"topology":{"controlPlane":{"machineHealthCheck":{"enable":true}}}}}'`
	term.follow(placeholders, []typed{
		shows("vrepro node cat <stuck> /var/log/cloud-init-output.log",
			"could not be enabled", "is transient or generated", "Failed to run module scripts_user"),
		shows("kubectl get cluster -n <ns>", `^ledger +builtin-generic-v3.3.0 .* v1.33.1`),
		shows("kubectl get machines -n <ns>", `^<stuck> .* Provisioned +10\dm +v1.33.1`, `^ledger-np-1-.* Running .* v1.32.3`),
		shows("kubectl describe machine -n <ns> <stuck>", "NodeHealthy: Waiting for a Node with spec.providerID", "machinehealthcheck-controller +Machine <ns>/<stuck> has unhealthy Node"),
		shows("kubectl get kcp -n <ns>", `^<kcp> +ledger +True +3 +4 `),
		shows("kubectl describe kcp -n <ns> <kcp>", `Rolling 3 replicas with outdated spec \(1 replicas up to date\)`,
			"EtcdMemberHealthy: Waiting for a Node with spec.providerID vsphere://", `Scaling down control plane to 3 replicas \(actual 4\)`),
		shows("kubectl get kcp -n <ns> -o yaml --show-managed-fields",
			`- apiVersion: controlplane.cluster.x-k8s.io/v1beta1\n(      .*\n)* +f:mounts: \{\}\n(        .*\n)*      manager: manager\n      operation: Update`),

		shows("kubectl patch cluster.v1beta1.cluster.x-k8s.io <cluster> -n <ns> "+disable, "patched$"),
		shows("kubectl get cluster.v1beta1.cluster.x-k8s.io <cluster> -n <ns> -o yaml | grep -A2 machineHealthCheck", "enable: false"),
		shows("kubectl get kcp <kcp> -n <ns> -o jsonpath='{.spec.kubeadmConfigSpec.mounts}'", "/var/lib/etcd"),
		shows("kubectl get kcp <kcp> -n <ns> -o yaml > kcp_backup.yaml"),
		shows(`kubectl patch kcp <kcp> -n <ns> --type=json -p='[{"op": "remove", "path": "/spec/kubeadmConfigSpec/mounts"}]'`, "patched$"),
		// With no version the patch goes to v1beta2, which has no such field. The check stays off, and nothing is remediated.
		shows("kubectl patch cluster <cluster> -n <ns> "+enable, `unknown field "spec.topology.controlPlane.machineHealthCheck"`, `patched \(no change\)`),
		shows("vrepro advance 1m"),
		shows(`kubectl annotate machine -n <ns> <stuck> 'cluster.x-k8s.io/remediate-machine=""'`, "annotated"),
		shows("vrepro advance 30m && kubectl get machine -n <ns> <stuck>", "Provisioned"),
		shows("kubectl patch cluster.v1beta1.cluster.x-k8s.io <cluster> -n <ns> "+enable, "patched$"),
		shows("vrepro advance 30m"),
		shows("watch kubectl get machine,vm -o wide -n <ns>", `\ANAME.*\n(machine.* Running .* v1.33.1\S+\n){4}\n`),
	})
	term.curedAfter("1m")
}
