package controlplane

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Prefix starts the etcd key of every object.
const Prefix = "/registry/"

// configuration lists what configures the API server. The plane resets it, since it must wait for the API server to notice.
var configuration = []string{"apiextensions.k8s.io/", "mutatingwebhookconfigurations/", "validatingwebhookconfigurations/"}

// housekeeping lists what the API server writes for itself, at times of its own choosing.
var housekeeping = []string{
	"apiregistration.k8s.io/",
	"configmaps/kube-system/extension-apiserver-authentication",
	"configmaps/kube-system/kube-apiserver-legacy-service-account-token-tracking",
	"endpointslices/default/kubernetes", "events/default/kubernetes.",
	"flowschemas/", "ipaddresses/", "leases/kube-system/apiserver-", "masterleases/", "peerserverleases/",
	"prioritylevelconfigurations/", "ranges/", "servicecidrs/",
	"services/endpoints/default/kubernetes", "services/specs/default/kubernetes",
}

var systemNamespaces = []string{"default", "kube-node-lease", "kube-public", "kube-system"}

// IsSystemNamespace reports whether the API server creates the namespace, which then outlives every world.
func IsSystemNamespace(name string) bool { return slices.Contains(systemNamespaces, name) }

// IsWorldKey reports whether an etcd key belongs to the world that uses the plane, not to the plane itself.
func (p *Plane) IsWorldKey(key string) bool {
	path, ok := strings.CutPrefix(key, Prefix)
	if !ok || p.installed[key] {
		return false
	}
	if name, ok := strings.CutPrefix(path, "namespaces/"); ok {
		return !IsSystemNamespace(name)
	}
	return !under(housekeeping, path) && !under(configuration, path)
}

// IsHousekeeping reports whether an etcd key is one that the API server writes for itself.
func (p *Plane) IsHousekeeping(key string) bool {
	path, ok := strings.CutPrefix(key, Prefix)
	return !ok || under(housekeeping, path)
}

func under(prefixes []string, path string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// WorldKeys lists the keys for which IsWorldKey holds.
func (p *Plane) WorldKeys(ctx context.Context) ([]string, error) {
	keys, err := p.keys(ctx)
	return slices.DeleteFunc(keys, func(key string) bool { return !p.IsWorldKey(key) }), err
}

func (p *Plane) keys(ctx context.Context) ([]string, error) {
	listed, err := p.Etcd.Get(ctx, Prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(listed.Kvs))
	for i, kv := range listed.Kvs {
		keys[i] = string(kv.Key)
	}
	return keys, nil
}

// Compact keeps etcd from growing with each world. It forgets only what came before the revision of the call
// before, which every watch of the API server has long passed.
func (p *Plane) Compact(ctx context.Context, revision int64) error {
	upTo := p.compactable
	if p.compactable = revision; upTo == 0 {
		return nil
	}
	if _, err := p.Etcd.Compact(ctx, upTo); !errors.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	return nil
}
