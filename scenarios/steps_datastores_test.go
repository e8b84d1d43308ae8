package scenarios

import "testing"

func TestAVolumeOnADatastoreThatOneHostMounts(t *testing.T) {
	t.Parallel()
	w := openInventoryWorld(t)

	w.play(`host: {add: esx1}`, `{datastore: {add: ssd, hosts: [esx2]}, fails: unknown host}`, `datastore: {add: ssd, hosts: [esx1]}`,
		`{datastore: {add: ssd}, fails: exists already}`, `{datastore: {name: sdd, state: normal}, fails: did you mean "ssd"}`,
		`{disk: {create: "[sdd] a.vmdk"}, fails: did you mean "ssd"}`, `{migrateVM: {vm: $(node), datastore: ssd}, fails: is not mounted}`,
		`migrateVM: {vm: $(node), to: esx1, datastore: ssd, disk: $(id)}`, `{datastore: {name: ssd, hosts: [esx0]}, fails: cannot unmount}`,
		`expect: {that: {the disk alone has moved: "vcenter.firstClassDisks[0].path.startsWith('[ssd] ') && vcenter.vms.named(node)[0].datastore == 'datastore1'"}}`)

	w.play(`cordon: {node: $(node)}`, `delete: {in: workload, resource: pods, name: db-0}`, `scale: {pool: md-0, by: 1}`,
		`expect: {within: 10m, that: {no VM on esx0 can have it: "workload.events.exists(e, e.message.contains('is not mounted on host'))"}}`,
		`datastore: {name: ssd, hosts: [esx0, esx1]}`,
		`expect: {within: 10m, that: {the pod runs: "workload.pods.named('db-0')[0].status.phase == 'Running' && vcenter.datastores[1].hosts.size() == 2"}}`)

	w.play(`migrateVM: {vm: $(node), datastore: ssd}`, `configureVM: {vm: $(node), extraConfig: {tools.syncTime: "FALSE"}}`,
		`powerOff: $(node)`, `unregisterVM: $(node)`, `registerVM: $(node)`,
		`expect: {that: {it is back as it was: "vcenter.vms.named(node).exists(vm, vm.datastore == 'ssd' && vm.diskUUIDEnabled && vm.extraConfig['tools.syncTime'] == 'FALSE')"}}`)
}
