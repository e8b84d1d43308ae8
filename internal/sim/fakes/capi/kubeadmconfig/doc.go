// Package kubeadmconfig is the kubeadm bootstrap provider's controller. It follows Cluster API v1.14.2.
//
// It models the Secret that holds a Machine's cloud-config, which upstream's own templates render: files, mounts, boot
// commands, and kubeadm init or join between the pre and post commands. One control plane Machine initializes the
// cluster, and all others wait for that. From v1.4.0 a worker registers with Cluster API's uninitialized taint.
//
// kubeadm's configuration is always v1beta4, whatever the Kubernetes version. The init lock is worked out from
// the KubeadmConfigs, and has no ConfigMap. There are tokens only if the decision join-token asks for them, and they
// are not written to the spec. It leaves out certificates, users, NTP, disk set-up, templated
// files, MachinePools, and Ignition, which it rejects. Nothing is inferred.
package kubeadmconfig
