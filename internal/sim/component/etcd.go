package component

import (
	"errors"
	"fmt"
	"slices"
)

// The static pods that need their node's etcd member. A node has them only beside a real kubeadm provider.
const (
	EtcdPod      = "etcd"
	APIServerPod = "kube-apiserver"
)

// EtcdMember is one entry of an etcd cluster's member list.
type EtcdMember struct {
	// Name is that of its Node.
	Name string
	// Address is the one it joined with, at which its peers look for it.
	Address string
	// Reachable says that it is running at that address.
	Reachable bool
}

// Etcd is the membership of a cluster's stacked etcd, under the rules of etcd 3.5's strict reconfiguration check.
// It holds no data. The guests run the members, and carry the list across a fork. The zero value has no members.
type Etcd struct {
	members   []EtcdMember
	observers []*func()
}

// Members returns the list, oldest first, whether or not a client could read it.
func (e *Etcd) Members() []EtcdMember { return slices.Clone(e.members) }

// Reachable counts the members that are running.
func (e *Etcd) Reachable() (count int) {
	for _, member := range e.members {
		if member.Reachable {
			count++
		}
	}
	return count
}

// Runs reports whether a node has a member that is reachable.
func (e *Etcd) Runs(node string) bool {
	return slices.ContainsFunc(e.members, func(member EtcdMember) bool { return member.Name == node && member.Reachable })
}

// HasQuorum reports whether most members are reachable. Without that, every request times out.
func (e *Etcd) HasQuorum() bool { return e.Reachable() > len(e.members)/2 }

// Reset replaces the list.
func (e *Etcd) Reset(members ...EtcdMember) {
	e.members = slices.Clone(members)
	e.changed()
}

// Add adds a running member, unless any present one is down. The error is worded as kubeadm's, which checks first.
func (e *Etcd) Add(name, address string) error {
	for _, member := range e.members {
		if !member.Reachable {
			return fmt.Errorf("etcd cluster is not healthy: failed to dial endpoint https://%s:2379 with maintenance client: context deadline exceeded", member.Address)
		}
		if member.Address == address {
			return errors.New("etcdserver: Peer URLs already exists")
		}
	}
	e.Reset(append(e.Members(), EtcdMember{Name: name, Address: address, Reachable: true})...)
	return nil
}

// Remove removes a member, unless the others would be left without quorum.
func (e *Etcd) Remove(name string) error {
	rest := Etcd{members: slices.DeleteFunc(e.Members(), func(member EtcdMember) bool { return member.Name == name })}
	switch {
	case !e.HasQuorum():
		return errors.New("context deadline exceeded")
	case len(rest.members) == len(e.members):
		return errors.New("etcdserver: member not found")
	case len(rest.members) == 0:
		return errors.New("etcdserver: re-configuration failed due to not enough started members")
	case !rest.HasQuorum():
		return errors.New("etcdserver: unhealthy cluster")
	}
	e.Reset(rest.members...)
	return nil
}

// Listen says at which address a member's process now runs. It is empty if the process has stopped.
func (e *Etcd) Listen(name, address string) {
	for i, member := range e.members {
		if reachable := member.Address == address; member.Name == name && member.Reachable != reachable {
			e.members[i].Reachable = reachable
			e.changed()
		}
	}
}

// OnChange calls f at each change for as long as the process lives. f must not write or yield.
func (e *Etcd) OnChange(env *Env, f func()) { env.OnStop(observe(&e.observers, f)) }

func (e *Etcd) changed() {
	for _, observer := range e.observers {
		(*observer)()
	}
}
