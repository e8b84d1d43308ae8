package vmoperator

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures/api/vmop"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

func watchPrerequisites(env *component.Env, c *component.Controller) {
	vms := func(filter client.ListOption) []client.ObjectKey {
		return component.Keys(kube.List[vmop.VirtualMachine](env.Client, filter))
	}
	component.WatchChanges(c, component.IntentChanged, func(image *vmop.VirtualMachineImage) []client.ObjectKey {
		return vms(client.MatchingFields{"spec.imageName": image.Name})
	})
	component.Watch(c, env.Client, func(class *vmop.VirtualMachineClass) []client.ObjectKey {
		return vms(client.MatchingFields{"spec.className": class.Name})
	})
	component.Watch(c, env.Client, func(binding *vmop.ContentSourceBinding) []client.ObjectKey {
		return vms(client.InNamespace(binding.Namespace))
	})
}

// checkPrerequisites sets VirtualMachinePrereqReady, and returns its message as an error if it is false.
func checkPrerequisites(ctx context.Context, env *component.Env, vm *vmop.VirtualMachine) error {
	condition := clusterv1beta1.Condition{Type: vmop.VirtualMachinePrereqReadyCondition, Status: corev1.ConditionTrue}
	reason, err := missingPrerequisite(ctx, env, vm)
	if err != nil {
		condition.Status, condition.Severity = corev1.ConditionFalse, clusterv1beta1.ConditionSeverityError
		condition.Reason, condition.Message = reason, component.ErrorText(err)
	}
	env.SetV1Beta1Condition(&vm.Status.Conditions, condition)
	return err
}

//nolint:staticcheck // The messages are upstream's, which start with a capital.
func missingPrerequisite(ctx context.Context, env *component.Env, vm *vmop.VirtualMachine) (reason string, err error) {
	if err := env.Client.Get(ctx, client.ObjectKey{Name: vm.Spec.ClassName}, &vmop.VirtualMachineClass{}); err != nil {
		return vmop.VirtualMachineClassNotFoundReason, fmt.Errorf("Failed to get VirtualMachineClass %s: %w", vm.Spec.ClassName, err)
	}
	if hasBooted(vm) && env.Chooses("reconcile-needs-image", "until-boot") {
		return "", nil
	}
	var image vmop.VirtualMachineImage
	if err := env.Client.Get(ctx, client.ObjectKey{Name: vm.Spec.ImageName}, &image); err != nil {
		return vmop.VirtualMachineImageNotFoundReason, fmt.Errorf("Failed to get VirtualMachineImage %s: %w", vm.Spec.ImageName, err)
	}
	var provider vmop.ContentLibraryProvider
	if err := env.Client.Get(ctx, client.ObjectKey{Name: image.Spec.ProviderRef.Name}, &provider); err != nil {
		return vmop.ContentLibraryProviderNotFoundReason, fmt.Errorf("Failed to get ContentLibraryProvider %s: %w", image.Spec.ProviderRef.Name, err)
	}
	if !isBound(env, &provider, vm.Namespace) {
		return vmop.ContentSourceBindingNotFoundReason,
			fmt.Errorf("Namespace %s does not have access to VirtualMachineImage %s", vm.Namespace, image.Name)
	}
	return "", nil
}

func isBound(env *component.Env, provider *vmop.ContentLibraryProvider, namespace string) bool {
	sources := component.Owners("ContentSource")(provider)
	return slices.ContainsFunc(kube.List[vmop.ContentSourceBinding](env.Client, client.InNamespace(namespace)), func(binding *vmop.ContentSourceBinding) bool {
		return slices.Contains(sources, client.ObjectKey{Name: binding.ContentSourceRef.Name})
	})
}

// hasBooted goes by GuestCustomization, which is set at the first power-on and outlasts a power-off.
func hasBooted(vm *vmop.VirtualMachine) bool {
	return findCondition(vm, vmop.GuestCustomizationCondition).Status == corev1.ConditionTrue
}

// findCondition returns the zero value if there is none.
func findCondition(vm *vmop.VirtualMachine, conditionType clusterv1beta1.ConditionType) clusterv1beta1.Condition {
	for _, condition := range vm.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return clusterv1beta1.Condition{}
}
