// Package guest is the operating system inside each VM.
//
// Modelled, after cloud-init 24, systemd 252 and kubeadm's v1beta3 and v1beta4 configurations:
//   - A VM reports an address 20 seconds after it powers on, and finishes booting after 60.
//   - At its first boot it runs its cloud-config: write_files, then mounts, then runcmd as one shell script. The
//     output goes to /var/log/cloud-init-output.log.
//   - mounts writes /etc/fstab, from which systemd generates mount units. Enabling a unit follows systemd's
//     search path.
//   - kubeadm init and join configure a kubelet, which then runs whenever the VM does.
//   - A guest takes its host name and a static address from guestinfo.metadata, or else leases one, and keeps both.
//   - A control plane node adds an etcd member under the address that it then has. The member is reachable while
//     the guest runs at that address, with or without its kubelet. A join waits two minutes for every member to be
//     reachable, and then fails for good.
//   - A cluster's endpoint answers while etcd has a quorum, and some node with a reachable member has valid certificates and,
//     if it has kube-vip's manifest, a kube-vip that works. kubeadm init waits four minutes for that, and then fails for good.
//   - kubeadm's certificates last a year. A join that has a token fails unless the cluster has that, unexpired.
//   - A guest keeps the CNI configuration that a network plugin's pod writes.
//   - Faults: see [Fault]. Without an address the boot waits, where cloud-init would go on and fail. A join that
//     cannot reach the API server goes on when it can, where kubeadm gives up after five minutes.
//
// Inferred, because machineadm is closed source: it writes its mount units to /usr/lib/systemd/system and enables
// them. kube-vip's log lines are recalled, but for the one about its lease.
//
// Left out: but for a plain `sed -i`, every other command succeeds and does nothing. There is no
// certificateValidityPeriod. An expiry ends open connections too, and spares etcd's peers. A failed kubeadm init leaves no
// static pods running. etcd has no data, learners or leader. In a plain world the API server always answers.
package guest
