//go:build slow

package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/controlplane/hostcluster"
)

// These addresses exist only in the test's two network namespaces, which are joined to nothing else.
const (
	gatewayAddress = "192.0.2.1"
	nodeAddress    = "192.0.2.2"
	// walledAddress is the machine's too, but all that the node sends to it is lost, as behind a firewall.
	walledAddress = "192.0.2.3"

	// nodeVariable names the node's namespace to the copy of the test that runs in the machine's.
	nodeVariable = "VREPRO_TEST_NODE_NAMESPACE"
)

// TestAcrossANetwork has a host cluster's API server in one network namespace and vrepro in another, as kind has them.
func TestAcrossANetwork(t *testing.T) {
	node := os.Getenv(nodeVariable)
	if node == "" {
		runInNamespaces(t)
		return
	}
	inNode := func(program string) string {
		return writeTemp(t, "in-node", fmt.Sprintf("#!/bin/sh\nexec ip netns exec %s '%s' \"$@\"\n", node, program), 0o700)
	}
	c := startCluster(t, func(plane *envtest.ControlPlane) {
		plane.Etcd.Path, plane.Etcd.URL = inNode(plane.Etcd.Path), &url.URL{Scheme: "http", Host: nodeAddress + ":2379"}
		plane.APIServer.Path, plane.APIServer.Address, plane.APIServer.Port = inNode(plane.APIServer.Path), nodeAddress, "6443"
		plane.APIServer.Configure().Set("advertise-address", nodeAddress).Set("enable-admission-plugins", "NodeRestriction")
	})
	c.startControllerManager(t)
	published, err := loopback.NewRelay()
	must(t, err)
	defer published.Close()
	must(t, published.Forward(nodeAddress+":6443"))
	admin := c.resembleKind(t, published.Address)

	t.Run("kind's library, on a stand-in for docker", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(published.Address)
		container := filepath.Join(t.TempDir(), "container")
		docker := writeTemp(t, "docker", fmt.Sprintf(dockerStandIn, container, port, nodeAddress, admin, node), 0o700)
		t.Setenv("PATH", filepath.Dir(docker)+string(os.PathListSeparator)+os.Getenv("PATH"))
		t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "docker")
		// The incident is a webhook's denial, and its detector and fix read Cluster API through conversion.
		runHosted(t.Context(), "image-deletion", "--arm", "import", "--backend", "kind").
			expect(t, 0, "Creating the kind cluster vrepro-", "1 of 1 arms passed", "Deleting the kind cluster vrepro-")
		if _, err := os.Stat(container); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the node was not deleted: %v", err)
		}
	})

	must(t, hostcluster.MarkDisposable(t.Context(), admin))
	before := c.contents(t)
	t.Run("the kubeconfig says loopback", func(t *testing.T) {
		runHosted(t.Context(), "cluster-paused", "--backend", "kubeconfig", "--kubeconfig", admin).
			expect(t, exitHarness, "cannot reach this machine's webhooks at 127.0.0.1:", "connection refused", "If it runs in a container")
	})
	t.Run("a firewall is in between", func(t *testing.T) {
		c.run(t.Context(), "cluster-paused", "--webhook-address", walledAddress).
			expect(t, exitHarness, "cannot reach this machine's webhooks at "+walledAddress, "no firewall or proxy")
	})
	if after := c.contents(t); !slices.Equal(before, after) {
		t.Errorf("the cluster had\n%q\nand now has\n%q", before, after)
	}
}

// resembleKind adds kind's default StorageClass and kubeadm's administrator, who is not among system:masters. It
// returns the path of that user's kubeconfig, with the published port.
func (c *hostCluster) resembleKind(t *testing.T, published string) string {
	const group = "kubeadm:cluster-admins"
	must(t, c.Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: "rancher.io/local-path", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}))
	must(t, c.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: group},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}))
	admin, err := c.plane.AddUser(envtest.User{Name: "kubernetes-admin", Groups: []string{group}}, nil)
	must(t, err)
	content, err := admin.KubeConfig()
	must(t, err)
	return writeTemp(t, "admin.conf", strings.Replace(string(content), nodeAddress+":6443", published, 1), 0o600)
}

// dockerStandIn gives kind the answers of an engine whose one container is the test's node. It starts nothing.
const dockerStandIn = `#!/bin/sh
container='%s' port=%s address=%s kubeconfig='%s' node=%s
case $* in
'info '*) echo '{}' ;;
'network '* | 'inspect --type=image '*) ;;
'run --name '*) echo "$3" >"$container" ;;
'logs '*) echo 'Reached target Multi-User System.' ;;
'ps '*) [ ! -e "$container" ] || cat "$container" ;;
'rm '*) rm "$container" ;;
'inspect '*kind.role*) echo control-plane ;;
'inspect '*desktop.docker.io*) ;;
'inspect '*HostPort*) printf '127.0.0.1\t%%s\n' "$port" ;;
'inspect '*IPAddress*) echo "$address," ;;
'exec '*' cat /kind/version') echo v1.34.3 ;;
'exec '*' cat /etc/kubernetes/admin.conf') cat "$kubeconfig" ;;
'exec '*' ip '*) shift 4 && ip -n "$node" "$@" ;;
'exec '*) cat >/dev/null ;;
*) echo "the stand-in does not know: $*" >&2 && exit 1 ;;
esac
`

// runInNamespaces makes the machine's and the node's, and runs the calling test again in the first.
func runInNamespaces(t *testing.T) {
	// Nothing can be fetched from inside.
	provisionBinaries(t)
	// The clean-up must come before an interrupt or the time limit ends this process.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-10*time.Second))
		defer cancel()
	}
	machine, node := addNamespace(t, "machine"), addNamespace(t, "node")
	for _, command := range []string{
		machine + " link add eth0 type veth peer name eth0 netns " + node,
		machine + " address add " + gatewayAddress + "/24 dev eth0",
		machine + " address add " + walledAddress + "/24 dev eth0",
		machine + " link set lo up",
		machine + " link set eth0 up",
		node + " address add " + nodeAddress + "/24 dev eth0",
		node + " link set lo up",
		node + " link set eth0 up",
		node + " route add default via " + gatewayAddress,
		node + " neighbour add " + walledAddress + " lladdr 02:00:00:00:00:01 dev eth0",
	} {
		if output, err := exec.Command("ip", strings.Fields("-n "+command)...).CombinedOutput(); err != nil {
			t.Fatalf("ip -n %s: %v\n%s", command, err, output)
		}
	}
	self, err := os.Executable()
	must(t, err)
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	inside := exec.CommandContext(ctx, "ip", "netns", "exec", machine, self, "-test.v", "-test.run", "^"+t.Name()+"$/"+subtests)
	inside.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.Contains(strings.ToLower(variable), "_proxy=") })
	inside.Env = append(inside.Env, nodeVariable+"="+node, "TMPDIR="+t.TempDir())
	inside.WaitDelay = time.Second
	output, err := inside.CombinedOutput()
	t.Logf("in the namespace %s:\n%s", machine, output)
	must(t, err)
}

// addNamespace returns the name of one that goes with the test, as do the processes that the test has left in it.
func addNamespace(t *testing.T, role string) string {
	name := fmt.Sprintf("vrepro-%d-%s", os.Getpid(), role)
	if output, err := exec.Command("ip", "netns", "add", name).CombinedOutput(); err != nil {
		t.Fatalf("this test makes network namespaces, which needs root and iproute2; -skip %s leaves it out: %v\n%s", t.Name(), err, output)
	}
	t.Cleanup(func() {
		left, err := exec.Command("ip", "netns", "pids", name).Output()
		for word := range strings.FieldsSeq(string(left)) {
			if pid, _ := strconv.Atoi(word); pid > 1 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		must(t, errors.Join(err, exec.Command("ip", "netns", "delete", name).Run()))
	})
	return name
}
