package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/vapi/library"
	vapi "github.com/vmware/govmomi/vapi/rest"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/tools/evidence"
	"github.com/vrepro/vrepro/tools/internal/testsite"
)

const sitePassword = "hunter2"

// extraRules bind the shipped roles, and hold the secret wherever real objects hold theirs.
const extraRules = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
 roleRef: {kind: ClusterRole, name: vrepro-reader}, subjects: [{kind: User, name: support}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: logs, namespace: vmware-system-capv},
 roleRef: {kind: ClusterRole, name: vrepro-log-reader}, subjects: [{kind: User, name: support}]}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {namespace: tkg, name: secrets, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"a": "hunter2"}', a.example/copy: hunter2}}
spec:
  files: [{path: /etc/vsphere.conf, content: "line\nhunter2"}]
  users: [{name: capv, passwd: hunter2}]
  preKubeadmCommands: ['echo "key": hunter2', machineadm hunter2]
  mounts: [[//nas/a, /a, cifs, "user=a,pw=hunter2"]]
  joinConfiguration: {discovery: {bootstrapToken: {token: hunter2}}, nodeRegistration: {kubeletExtraArgs: [{name: own, value: hunter2}]}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: apps, name: secrets}
spec:
  topology:
    classRef: {name: c}
    version: v1.30.0
    variables: [{name: adminPassword, value: hunter2}, {name: proxy, value: {http: "http://me:hunter2@proxy"}}, {name: own, value: {name: hunter2}}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: tkg, name: app}
spec:
  automountServiceAccountToken: false
  containers:
  - {name: a, image: a, args: [hunter2], env: [{name: A, value: hunter2}],
     livenessProbe: {httpGet: {path: /hunter2, port: 80, httpHeaders: [{name: A, value: hunter2}]}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share, annotations: {a.example/colour: declared-red}}
spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, mountOptions: [pw=hunter2], csi: {driver: a, volumeHandle: a, volumeAttributes: {a: hunter2}}}
---
{apiVersion: v1, kind: Event, metadata: {namespace: tkg, name: e}, involvedObject: {namespace: tkg}, message: 'Get "http://a/b?c=hunter2": refused'}
`

// liveSite is a cluster and a vCenter, as seen by a user who has only the shipped roles.
type liveSite struct {
	access     evidence.Access
	kubeconfig string
	front      *httptest.Server
	// tools is a folder with kubectl and govc.
	tools string
}

func startSite(t *testing.T) liveSite {
	server := testsite.StartServer(t)
	for _, incident := range []string{"vcenter-disconnect", "image-deletion", "label-reorder", "dual-mounts", "shutdown-node-detach"} {
		server.Load(t, incident)
	}
	roles, err := os.ReadFile("../../../../deploy/rbac.yaml")
	testsite.Must(t, err)
	for document := range strings.SplitSeq(string(roles)+"---\n"+extraRules, "---\n") {
		object := &unstructured.Unstructured{}
		testsite.Must(t, yaml.Unmarshal([]byte(document), object))
		testsite.Must(t, server.Create(t.Context(), object))
	}
	// Only a label or an image tells that the first two are controllers.
	for name, pod := range map[string]struct {
		labels    map[string]string
		container corev1.Container
	}{
		"core-1":       {map[string]string{"a": "b", "cluster.x-k8s.io/provider": "cluster-api"}, corev1.Container{Name: "manager", Image: "a"}},
		"cloud-1":      {nil, corev1.Container{Name: "own", Image: "mirror.example:5000/mirrored-cloud-provider-vsphere-cpi-release-manager:v1.26.0"}},
		"core-webhook": {map[string]string{"cluster.x-k8s.io/provider": "cluster-api"}, corev1.Container{Name: "manager", Image: "a"}},
	} {
		running := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "vmware-system-capv", Name: name, Labels: pod.labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{pod.container}}}
		testsite.Must(t, server.Create(t.Context(), running))
		running.Status.Phase = corev1.PodRunning
		if name == "core-1" {
			running.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "manager", RestartCount: 10}}
		}
		testsite.Must(t, server.Status().Update(t.Context(), running))
	}
	s := liveSite{front: startFront(t, server.Config), tools: linkTools(t), kubeconfig: filepath.Join(t.TempDir(), "my config")}
	s.access = evidence.Access{Management: &rest.Config{Host: s.front.URL}, VCenter: startVCenter(t)}
	testsite.Must(t, os.WriteFile(s.kubeconfig, fmt.Appendf(nil, `{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
		"clusters": [{"name": "a", "cluster": {"server": %q}}]}`, s.front.URL), 0o600))
	return s
}

// startFront passes reads on as the user "support", and answers for the kubelet that the server lacks.
func startFront(t *testing.T, config *rest.Config) *httptest.Server {
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = "support"
	target, err := url.Parse(config.Host)
	testsite.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	testsite.Must(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet || strings.Contains(request.URL.Path, "secrets") {
			t.Errorf("got %s %s", request.Method, request.URL)
		}
		if strings.HasSuffix(request.URL.Path, "/log") {
			fmt.Fprintf(w, "2025-01-01T10:00:00Z %s logs in with password=%s diff={\"a\": \"%[2]s\"}\n", request.URL.Query().Get("container"), sitePassword)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(front.Close)
	return front
}

func startVCenter(t *testing.T) *evidence.VCenterAccess {
	admin, access := testsite.StartVCenter(t)
	datastore, err := find.NewFinder(admin.Client).Datastore(t.Context(), "/DC0/datastore/LocalDS_0")
	testsite.Must(t, err)
	session := vapi.NewClient(admin.Client)
	testsite.Must(t, session.Login(t.Context(), access.URL.User))
	manager := library.NewManager(session)
	id, err := manager.CreateLibrary(t.Context(), library.Library{
		Name: "images", Description: new(sitePassword), Type: "LOCAL", Storage: []library.StorageBacking{{Type: "DATASTORE", DatastoreID: datastore.Reference().Value}},
	})
	testsite.Must(t, err)
	_, err = manager.CreateLibraryItem(t.Context(), library.Item{LibraryID: id, Name: "photon", Type: library.ItemTypeOVF})
	testsite.Must(t, err)
	clearGovc(t)
	t.Setenv("GOVC_URL", access.URL.String())
	t.Setenv("GOVC_INSECURE", "true")
	return access
}

func linkTools(t *testing.T) string {
	set, err := binaries.Provision(t.Context(), binaries.Options{Progress: t.Output()})
	testsite.Must(t, err)
	self, err := os.Executable()
	testsite.Must(t, err)
	folder := t.TempDir()
	testsite.Must(t, os.Symlink(set.Kubectl, filepath.Join(folder, "kubectl")))
	testsite.Must(t, os.Symlink(self, filepath.Join(folder, "govc")))
	return folder
}
