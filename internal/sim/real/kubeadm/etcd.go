package kubeadm

import (
	"context"
	"crypto/tls"
	"hash/fnv"
	"net"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/component"
)

// member is the etcd process on one node.
type member struct {
	pb.UnimplementedClusterServer
	pb.UnimplementedMaintenanceServer
	plane *controlPlane
	name  string
}

func id(m component.EtcdMember) uint64 {
	sum := fnv.New64()
	_, _ = sum.Write([]byte(m.Name + m.Address))
	return sum.Sum64()
}

// serve admits a client whose certificate is from the cluster's etcd authority.
func (m *member) serve(conn net.Conn, secret *corev1.Secret) {
	authority, err := keyPair(secret)
	if err != nil {
		return
	}
	certificate, err := loopback.IssueAs(m.name, authority, authority.Leaf.NotAfter)
	if err != nil {
		return
	}
	secured := tls.Server(conn, &tls.Config{
		Certificates: []tls.Certificate{certificate}, NextProtos: []string{http2.NextProtoTLS}, ClientAuth: tls.RequireAnyClientCert,
		// Its dates are from the program's clock, which is not this machine's.
		VerifyConnection: func(state tls.ConnectionState) error {
			return state.PeerCertificates[0].CheckSignatureFrom(authority.Leaf)
		},
	})
	if secured.Handshake() != nil {
		return
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		m.plane.mu.Lock()
		defer m.plane.mu.Unlock()
		if !m.plane.etcd.HasQuorum() {
			return nil, rpctypes.ErrGRPCNoLeader
		}
		return handle(ctx, request)
	}))
	pb.RegisterClusterServer(server, m)
	pb.RegisterMaintenanceServer(server, m)
	new(http2.Server).ServeConn(secured, &http2.ServeConnOpts{Handler: server})
}

func (m *member) find(wanted uint64) (component.EtcdMember, bool) {
	members := m.plane.etcd.Members()
	if i := slices.IndexFunc(members, func(other component.EtcdMember) bool { return id(other) == wanted }); i >= 0 {
		return members[i], true
	}
	return component.EtcdMember{}, false
}

// leader elects one if the last is not running. There is a quorum, and so a member that is.
func (m *member) leader() component.EtcdMember {
	running := slices.DeleteFunc(m.plane.etcd.Members(), func(other component.EtcdMember) bool { return !other.Reachable })
	leader := running[max(0, slices.IndexFunc(running, func(other component.EtcdMember) bool { return other.Name == m.plane.leader }))]
	m.plane.leader = leader.Name
	return leader
}

func (m *member) Status(context.Context, *pb.StatusRequest) (*pb.StatusResponse, error) {
	return &pb.StatusResponse{Header: &pb.ResponseHeader{}, Leader: id(m.leader())}, nil
}

func (m *member) Alarm(context.Context, *pb.AlarmRequest) (*pb.AlarmResponse, error) {
	return &pb.AlarmResponse{Header: &pb.ResponseHeader{}}, nil
}

func (m *member) MemberList(context.Context, *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	list := &pb.MemberListResponse{Header: &pb.ResponseHeader{}}
	for _, other := range m.plane.etcd.Members() {
		url := "https://" + other.Address
		list.Members = append(list.Members, &pb.Member{ID: id(other), Name: other.Name, PeerURLs: []string{url + ":2380"}, ClientURLs: []string{url + ":2379"}})
	}
	return list, nil
}

func (m *member) MemberRemove(_ context.Context, request *pb.MemberRemoveRequest) (*pb.MemberRemoveResponse, error) {
	removed, found := m.find(request.ID)
	if !found {
		return nil, rpctypes.ErrGRPCMemberNotFound
	}
	if err := m.plane.etcd.Remove(removed.Name); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	// If the list has changed since it was copied, and refuses, the program finds the member there again.
	m.plane.post(func() { _ = m.plane.cluster.Etcd.Remove(removed.Name) })
	return &pb.MemberRemoveResponse{Header: &pb.ResponseHeader{}}, nil
}

func (m *member) MoveLeader(_ context.Context, request *pb.MoveLeaderRequest) (*pb.MoveLeaderResponse, error) {
	next, found := m.find(request.TargetID)
	switch {
	case m.leader().Name != m.name:
		return nil, rpctypes.ErrGRPCNotLeader
	case !found:
		return nil, rpctypes.ErrGRPCBadLeaderTransferee
	case !next.Reachable:
		return nil, status.Error(codes.DeadlineExceeded, "etcdserver: request timed out, leader transfer took too long")
	}
	m.plane.leader = next.Name
	return &pb.MoveLeaderResponse{Header: &pb.ResponseHeader{}}, nil
}
