package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// DryRun returns a client whose writes pass through authorization and admission, and are not stored.
// Kubernetes before 1.11 would store them.
func (k *Kube) DryRun() *Kube {
	dry := *k
	dry.dryRun = true
	return &dry
}

func (k *Kube) write(request *rest.Request) *rest.Request {
	if k.dryRun {
		return request.Param("dryRun", metav1.DryRunAll)
	}
	return request
}

// Review fails unless the user may use the verb on the object. A ref without a name stands for any in its namespace.
func (k *Kube) Review(ctx context.Context, verb string, ref snapshot.Ref) error {
	review := authorizationv1.SelfSubjectAccessReview{TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: ref.Kind.Group, Resource: ref.Kind.Resource, Namespace: ref.Namespace, Name: ref.Name,
	}
	data, err := json.Marshal(review)
	if err == nil {
		data, err = send(ctx, k.client.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(data))
	}
	if err == nil {
		err = json.Unmarshal(data, &review)
	}
	if err != nil {
		return fmt.Errorf("ask whether the user may %s %s: %w", verb, ref, err)
	}
	if !review.Status.Allowed {
		return fmt.Errorf("the user is forbidden to %s %s", verb, ref)
	}
	return nil
}

// Review fails unless the session has the privilege on the VM.
func (v *VCenter) Review(ctx context.Context, privilege string, target snapshot.VM) error {
	vm, _, err := v.lookUp(ctx, target)
	if err != nil {
		return err
	}
	current, err := session.NewManager(v.soap).UserSession(ctx)
	if err != nil || current == nil {
		return errors.Join(errors.New("the vCenter session cannot be read"), err)
	}
	granted, err := object.NewAuthorizationManager(v.soap).HasPrivilegeOnEntity(ctx, vm.Reference(), current.Key, []string{privilege})
	if err != nil {
		return fmt.Errorf("ask whether the account has %s on VM %s: %w", privilege, target.Name, err)
	}
	if !slices.Equal(granted, []bool{true}) {
		return fmt.Errorf("the account lacks privilege %s on VM %s", privilege, target.Name)
	}
	return nil
}
