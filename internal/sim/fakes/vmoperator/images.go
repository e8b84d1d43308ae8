package vmoperator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

const imageHardwareVersion = 15

// imageSync keeps a VirtualMachineImage for each item of a ContentSource's library.
type imageSync struct {
	env     *component.Env
	vCenter *vsphere.Connection
}

func startImageSync(env *component.Env, vCenter *vsphere.Connection) {
	r := imageSync{env: env, vCenter: vCenter}
	c := env.ControllerWith("contentsource", component.Yielding(env.Client, r.reconcile), queueOptions()).
		Resync(&vmop.ContentSource{}, resyncPeriod)
	component.WatchChanges[vmop.ContentSource](c, component.IntentChanged, component.Itself)
	component.WatchChanges(c, component.IntentChanged, func(provider *vmop.ContentLibraryProvider) []client.ObjectKey {
		return component.Keys(kube.List[vmop.ContentSource](env.Client, client.MatchingFields{"spec.providerRef.name": provider.Name}))
	})
}

func (r imageSync) reconcile(ctx context.Context, source *vmop.ContentSource) (reconcile.Result, error) {
	if source.DeletionTimestamp != nil {
		// The garbage collector removes the provider and its images.
		controllerutil.RemoveFinalizer(source, vmop.ContentSourceFinalizer)
		return reconcile.Result{}, nil
	}
	controllerutil.AddFinalizer(source, vmop.ContentSourceFinalizer)
	provider, err := r.adoptProvider(ctx, source)
	if err != nil {
		return reconcile.Result{}, err
	}
	items, err := r.listItems(ctx, provider.Spec.UUID)
	if err != nil && r.env.Chooses("library-error", "retry") {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, r.sync(ctx, provider, items)
}

func (r imageSync) adoptProvider(ctx context.Context, source *vmop.ContentSource) (*vmop.ContentLibraryProvider, error) {
	provider := &vmop.ContentLibraryProvider{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Name: source.Spec.ProviderRef.Name}, provider); err != nil {
		return nil, err
	}
	if err := controllerutil.SetControllerReference(source, provider, r.env.Client.Scheme()); err != nil {
		return nil, err
	}
	return provider, r.env.Client.Save(ctx, provider)
}

// listItems finds a library that no longer exists empty.
func (r imageSync) listItems(ctx context.Context, libraryID string) ([]string, error) {
	session, err := r.vCenter.Session(ctx)
	if err != nil {
		return nil, err
	}
	items, err := session.LibraryItems(ctx, libraryID)
	if vsphere.IsNotFound(err) {
		return nil, nil
	}
	return items, err
}

// sync deletes and then creates. One item's failure does not hold up the others.
func (r imageSync) sync(ctx context.Context, provider *vmop.ContentLibraryProvider, items []string) error {
	var errs []error
	kept := map[string]*vmop.VirtualMachineImage{}
	for _, image := range kube.List[vmop.VirtualMachineImage](r.env.Client) {
		if !metav1.IsControlledBy(image, provider) {
			continue
		}
		if i := slices.IndexFunc(items, func(item string) bool { return imageID(provider, item) == image.Spec.ImageID }); i >= 0 {
			kept[items[i]] = image
			continue
		}
		r.env.Log.Info("Deleting image", "name", image.Name)
		errs = append(errs, client.IgnoreNotFound(r.env.Client.Delete(ctx, image)))
	}
	for _, item := range items {
		errs = append(errs, r.ensureImage(ctx, provider, item, kept[item]))
	}
	return errors.Join(errs...)
}

func (r imageSync) ensureImage(ctx context.Context, provider *vmop.ContentLibraryProvider, item string, image *vmop.VirtualMachineImage) error {
	if image == nil {
		image = r.newImage(provider, item)
		r.env.Log.Info("Creating VirtualMachineImage", "name", image.Name)
		if err := r.env.Client.Create(ctx, image); err != nil {
			return fmt.Errorf("failed to create VirtualMachineImage for library item %q: %w", item, err)
		}
	}
	image.Status.ImageName, image.Status.ImageSupported = item, new(true)
	return r.env.Client.Save(ctx, image)
}

func (r imageSync) newImage(provider *vmop.ContentLibraryProvider, item string) *vmop.VirtualMachineImage {
	kind := r.env.Client.KindOf(provider)
	image := &vmop.VirtualMachineImage{
		ObjectMeta: metav1.ObjectMeta{Name: item, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(provider, kind)}},
		Spec: vmop.VirtualMachineImageSpec{
			Type:            "ovf",
			ImageID:         imageID(provider, item),
			ProviderRef:     vmop.ContentProviderReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: provider.Name},
			OSInfo:          vmop.VirtualMachineImageOSInfo{Type: "vmwarePhoton64Guest"},
			HardwareVersion: imageHardwareVersion,
		},
	}
	if version, ok := fixtures.ImageVersion(item); ok {
		image.Spec.ProductInfo = vmop.VirtualMachineImageProductInfo{Version: version, FullVersion: version}
	}
	if kube.Find[vmop.VirtualMachineImage](r.env.Client, "", item) != nil {
		image.Name = r.env.GenerateName(item + "-")
	}
	return image
}

// imageID stands in for the item's ID, which changes at a fork. Equal IDs mean equal item names.
func imageID(provider *vmop.ContentLibraryProvider, item string) string {
	return component.StableUUID("library item", provider.Spec.UUID, item)
}
