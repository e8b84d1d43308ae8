package controlplane

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/vrepro/vrepro/internal/sim/controlplane/poll"
)

// etcd asks for no credentials, so it listens on sockets in the plane's private directory, in which the servers run.
// Version 3.4 wants a socket's name to look like a host and a port.
const (
	etcdSocket = "clients:0"
	etcdURL    = "unix://" + etcdSocket
	peerURL    = "unix://peers:0"
)

const maxTransactionBytes = 256 << 20

// newEtcd configures a server. Its port serves only /health, which envtest waits for, and /metrics.
func newEtcd(program, dir, port string, log io.Writer) *envtest.Etcd {
	etcd := &envtest.Etcd{
		Path: program, Err: log, DataDir: filepath.Join(dir, "data"), StartTimeout: poll.Limit,
		URL: &url.URL{Scheme: "http", Host: net.JoinHostPort(loopbackAddress, port)},
	}
	etcd.Configure().
		Set("listen-client-urls", etcdURL).
		Set("advertise-client-urls", etcdURL).
		Set("listen-peer-urls", peerURL).
		Set("listen-metrics-urls", etcd.URL.String()).
		// The gateway would dial the socket through the user's HTTP proxy.
		Set("enable-grpc-gateway", "false").
		// envtest sets this only if --help lists it, which 3.4's does not. Every write would wait for the disk.
		Set("unsafe-no-fsync", "true").
		// Its log is held in memory until a snapshot.
		Set("snapshot-count", "1000").
		// A whole world is written in one transaction.
		Set("max-txn-ops", "1000000").
		Set("max-request-bytes", strconv.Itoa(maxTransactionBytes))
	return etcd
}

func connectEtcd(ctx context.Context, dir string) (*clientv3.Client, error) {
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return dialSocket(ctx, filepath.Join(dir, etcdSocket))
	}
	// The client would retry for ever, and never say why.
	trial, err := dial(ctx, "")
	if err != nil {
		return nil, err
	}
	_ = trial.Close()
	return clientv3.New(clientv3.Config{
		Endpoints:          []string{etcdURL},
		DialOptions:        []grpc.DialOption{grpc.WithContextDialer(dial)},
		MaxCallSendMsgSize: maxTransactionBytes,
		Logger:             zap.NewNop(),
	})
}

// dialSocket goes through a short link if the path is too long for a socket's address. The link grants no access.
func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	const longest = 100
	if len(path) > longest {
		link := "/tmp/vrepro-socket-" + rand.Text()
		if err := os.Symlink(path, link); err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(link) }()
		path = link
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
