package sidecars

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

type provisioner struct {
	env    *component.Env
	client *kube.Client
	log    logr.Logger
	driver Driver
}

func registerProvisioner(env *component.Env, d Driver) {
	p := &provisioner{env: env, client: env.ClientAs(provisionerContainer), log: env.ContainerLog(provisionerContainer), driver: d}
	binding.WatchOrders(env, env.Controller("csi-provisioner", withBackOff(p.syncClaim)))
	volumes := env.Controller("csi-provisioner-volume", withBackOff(p.syncVolume)).For(&corev1.PersistentVolume{})
	component.Watch(volumes, p.client, volumeOf)
}

func (p *provisioner) syncClaim(ctx context.Context, key client.ObjectKey) error {
	order := binding.FindOrder(p.env, key, driverName)
	if order == nil {
		return nil
	}
	err := p.provision(ctx, order)
	if err != nil {
		message := fmt.Sprintf("failed to provision volume with StorageClass %q: %s", order.Class.Name, component.ErrorText(err))
		p.log.Error(nil, fmt.Sprintf("error syncing claim %q: %s", key, message))
		p.env.Event(ctx, driverName, order.Claim, corev1.EventTypeWarning, "ProvisioningFailed", message)
	}
	return err
}

func (p *provisioner) provision(ctx context.Context, order *binding.Order) error {
	id, err := p.driver.CreateVolume(ctx, order)
	if err != nil {
		return err
	}
	return p.client.Create(ctx, order.Volume(corev1.PersistentVolumeSource{
		CSI: &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: id, FSType: "ext4"},
	}))
}

func (p *provisioner) syncVolume(ctx context.Context, key client.ObjectKey) error {
	volume := binding.FindReclaimable(p.client, key.Name, driverName)
	if volume == nil || volume.Spec.CSI == nil {
		return nil
	}
	err := p.reclaim(ctx, volume)
	if err != nil {
		p.log.Error(nil, fmt.Sprintf("error syncing volume %q: %v", volume.Name, err))
		p.env.Event(ctx, driverName, volume, corev1.EventTypeWarning, "VolumeFailedDelete", component.ErrorText(err))
	}
	return err
}

func (p *provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if attachments := attachmentsOf(p.client, volume); len(attachments) > 0 && p.env.Chooses("attached-volume", "wait") {
		return fmt.Errorf("persistentvolume %s is still attached to node %s", volume.Name, attachments[0].Spec.NodeName)
	}
	if err := p.driver.DeleteVolume(ctx, volume.Spec.CSI.VolumeHandle); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.client.Delete(ctx, volume))
}
