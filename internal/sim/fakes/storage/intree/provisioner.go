package intree

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/engine"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const eventSource = "persistentvolume-controller"

type provisioner struct {
	env     *component.Env
	vCenter *vsphere.Connection
}

func registerProvisioner(env *component.Env, vCenter *vsphere.Connection) {
	p := provisioner{env: env, vCenter: vCenter}
	// Upstream tries again at a resync, every 15 s, once its back-off has passed.
	retries := engine.QueueOptions{FirstRetry: 15 * time.Second, LastRetry: 2*time.Minute + 2*time.Second}
	binding.WatchOrders(env, env.ControllerWith("vsphere-volume-provisioner", reconcile.Func(p.provision), retries))
	env.ControllerWith("vsphere-volume-deleter", reconcile.Func(p.reclaim), retries).For(&corev1.PersistentVolume{})
}

func (p provisioner) provision(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	order := binding.FindOrder(p.env, request.NamespacedName, pluginName)
	if order == nil {
		return reconcile.Result{}, nil
	}
	path := fmt.Sprintf("[%s] kubevols/kubernetes-dynamic-%s.vmdk", cmp.Or(order.Class.Parameters["datastore"], inventory.Datastore), order.VolumeName)
	session, err := p.env.Session(ctx, p.vCenter)
	if err == nil {
		err = session.CreateDisk(ctx, path)
	}
	if err != nil {
		p.env.Event(ctx, eventSource, order.Claim, corev1.EventTypeWarning, "ProvisioningFailed",
			fmt.Sprintf("Failed to provision volume with StorageClass %q: %s", order.Class.Name, component.ErrorText(err)))
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, p.env.Client.Create(ctx, order.Volume(corev1.PersistentVolumeSource{
		VsphereVolume: &corev1.VsphereVirtualDiskVolumeSource{VolumePath: path, FSType: "ext4"},
	}))
}

func (p provisioner) reclaim(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	volume := binding.FindReclaimable(p.env.Client, request.Name, pluginName)
	if volume == nil || volume.Spec.VsphereVolume == nil {
		return reconcile.Result{}, nil
	}
	session, err := p.env.Session(ctx, p.vCenter)
	if err == nil {
		err = session.DeleteDisk(ctx, volume.Spec.VsphereVolume.VolumePath)
	}
	if err != nil {
		p.env.Event(ctx, eventSource, volume, corev1.EventTypeWarning, "VolumeFailedDelete", component.ErrorText(err))
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.env.Client.Delete(ctx, volume))
}
