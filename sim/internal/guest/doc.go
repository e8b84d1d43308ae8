// Package guest is the operating system inside each VM.
//
// Modelled, after cloud-init 24, systemd 252 and kubeadm's v1beta4 configuration:
//   - A VM reports an address 20 seconds after it powers on, and finishes booting after 60.
//   - At its first boot it runs its cloud-config: write_files, then mounts, then runcmd as one shell script. The
//     output goes to /var/log/cloud-init-output.log.
//   - mounts writes /etc/fstab, from which systemd generates mount units. Enabling a unit follows systemd's
//     search path.
//   - kubeadm init and join configure a kubelet, which then runs whenever the VM does.
//
// Inferred, because machineadm is closed source: it writes its mount units to /usr/lib/systemd/system and enables
// them.
//
// Left out: every other command succeeds and does nothing; there are no certificates, tokens or etcd.
package guest
