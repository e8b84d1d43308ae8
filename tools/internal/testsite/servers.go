package testsite

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator" // The content library.
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	vim "github.com/vmware/govmomi/vim25/types"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vrepro/vrepro/fixtures/crds"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/tools/evidence"
)

// Server is a real API server with no controllers.
type Server struct {
	client.Client
	Config *rest.Config
	// Kubeconfig is a file for Config, and Kubectl the path of a kubectl.
	Kubeconfig, Kubectl string

	legacy bool
}

// StartServer starts a Server that lasts as long as the test.
func StartServer(t *testing.T) Server { return startServer(t, false) }

// StartLegacyServer starts a Server that has Cluster API's kinds in v1beta1 alone.
func StartLegacyServer(t *testing.T) Server { return startServer(t, true) }

func startServer(t *testing.T, legacy bool) Server {
	if testing.Short() {
		t.Skip("it starts an API server")
	}
	log.SetLogger(logr.Discard())
	set, err := binaries.Provision(t.Context(), binaries.Options{Progress: t.Output()})
	Must(t, err)
	all, err := crds.All()
	Must(t, err)
	if legacy {
		dropV1beta2(all)
	}
	env := &envtest.Environment{CRDs: all, UseExistingCluster: new(false)}
	env.ControlPlane.GetAPIServer().Path = set.APIServer
	env.ControlPlane.Etcd = &envtest.Etcd{Path: set.Etcd}
	env.ControlPlane.Etcd.Configure().Set("unsafe-no-fsync", "true")
	t.Cleanup(func() { Must(t, env.Stop()) })
	config, err := env.Start()
	Must(t, err)
	config.WarningHandler = rest.NoWarnings{}
	c, err := client.New(config, client.Options{})
	Must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	return Server{Client: c, Config: config, Kubeconfig: kubeconfig, Kubectl: set.Kubectl, legacy: legacy}
}

// As returns the server's settings for a user who may read everything, and make these writes.
func (s Server) As(t *testing.T, writes ...rbacv1.PolicyRule) (config *rest.Config, kubeconfig string) {
	all := []string{"*"}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "user-"}}
	role.Rules = append(slices.Clone(writes), rbacv1.PolicyRule{Verbs: []string{"get", "list"}, APIGroups: all, Resources: all})
	Must(t, s.Create(t.Context(), role))
	Must(t, s.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}))
	config = rest.CopyConfig(s.Config)
	config.Impersonate.UserName = role.Name
	user, err := client.New(config, client.Options{Mapper: s.RESTMapper()})
	Must(t, err)
	// The authorizer learns of the role a moment later.
	Must(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return user.List(ctx, &corev1.NodeList{}) == nil, nil
	}))
	file, err := clientcmd.LoadFromFile(s.Kubeconfig)
	Must(t, err)
	for _, identity := range file.AuthInfos {
		identity.Impersonate = role.Name
	}
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(*file, kubeconfig))
	return config, kubeconfig
}

// Load creates the objects of the incident's site, those of both clusters, and removes them when the test ends.
func (s Server) Load(t *testing.T, incident string) {
	ctx := t.Context()
	for _, manifest := range slices.Concat(objects(t, incident, s.legacy)) {
		if namespace := manifest.GetNamespace(); namespace != "" {
			Must(t, client.IgnoreAlreadyExists(s.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
		}
		object := manifest.DeepCopy()
		object.SetManagedFields(nil)
		Must(t, s.Create(ctx, object))
		t.Cleanup(func() { s.Remove(t, object) })
		if status, ok := manifest.Object["status"]; ok {
			object.Object["status"] = status
			Must(t, s.Status().Update(ctx, object))
		}
		if manifest.GetDeletionTimestamp() != nil {
			Must(t, s.Delete(ctx, object))
		}
	}
}

// Remove deletes an object at once, whatever its finalizers.
func (s Server) Remove(t *testing.T, object client.Object) {
	ctx := context.WithoutCancel(t.Context())
	Must(t, client.IgnoreNotFound(s.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
	Must(t, client.IgnoreNotFound(s.Delete(ctx, object, client.GracePeriodSeconds(0))))
}

// authorizer denies some privileges, where vcsim grants all.
type authorizer struct {
	*simulator.AuthorizationManager
	denied []string
}

// HasPrivilegeOnEntity answers the vSphere method of that name.
func (a *authorizer) HasPrivilegeOnEntity(request *vim.HasPrivilegeOnEntity) soap.HasFault {
	response := &vim.HasPrivilegeOnEntityResponse{}
	for _, privilege := range request.PrivId {
		response.Returnval = append(response.Returnval, !slices.Contains(a.denied, privilege))
	}
	return &methods.HasPrivilegeOnEntityBody{Res: response}
}

// StartVCenter starts vcsim, with VMs DC0_H0_VM0 and DC0_H0_VM1 running. When asked, it says that those privileges are denied.
func StartVCenter(t *testing.T, denied ...string) (*govmomi.Client, *evidence.VCenterAccess) {
	model := simulator.VPX()
	model.Cluster = 0
	t.Cleanup(model.Remove)
	Must(t, model.Create())
	if registry := model.Map(); len(denied) > 0 {
		manager := registry.Get(*model.ServiceContent.AuthorizationManager).(*simulator.AuthorizationManager)
		for i, role := range manager.RoleList {
			manager.RoleList[i].Privilege = slices.DeleteFunc(slices.Clone(role.Privilege), func(id string) bool { return slices.Contains(denied, id) })
		}
		registry.Put(&authorizer{manager, denied})
	}
	model.Service.TLS, model.Service.RegisterEndpoints = &tls.Config{}, true
	server := model.Service.NewServer()
	t.Cleanup(server.Close)
	admin, err := govmomi.NewClient(t.Context(), server.URL, true)
	Must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return admin, &evidence.VCenterAccess{URL: server.URL, RootCAs: roots}
}
