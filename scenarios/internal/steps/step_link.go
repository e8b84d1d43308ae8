package steps

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/internal/suggest"
)

func linkSteps() Family { return Family{"Links", []Kind{{"link", Link{}}}} }

const toVCenter = "vcenter"

// Link sets the condition of a component's connection to vCenter or to an API server. It outlasts restarts.
//
// While a link to an API server is down, the component's writes fail as client-go's do, and one that hangs times out
// after 30s. It reads what it last knew, and catches up when the link heals. One that starts while cut off from its own
// cluster waits. Leader election is not modelled, so being cut off does not end a process: add a `crash` for that.
//
//	link: {client: vm-operator, condition: hang}
//	link: {client: capi, to: workload, condition: refuse}
//	link: {client: capi/machineset, to: management, condition: unavailable}
//	link: {client: kubelet, node: orders-workers-0, condition: hang}
type Link struct {
	// Client is the component whose link it is, or kubelet. With component/controller only that controller's requests meet
	// the condition, and the cache stays current. A condition for the whole component replaces those of its controllers.
	Client string `yaml:"client"`
	// Node names the node of a kubelet, whose heartbeat stops too.
	Node string `yaml:"node,omitempty"`
	// To is vcenter, management, workload, or a cluster's namespace/name. The default is vcenter, or for a
	// kubelet workload.
	To string `yaml:"to,omitempty"`
	// Condition is unavailable for 503. lose-reply carries out one call, drops its reply, and heals.
	Condition sim.LinkCondition `yaml:"condition" jsonschema:"enum=healthy,enum=refuse,enum=reset,enum=hang,enum=unavailable,enum=lose-reply"`
}

func (l Link) check(c *Checker) {
	destinations := append(c.clusterKeys(), sim.Management, sim.Workload)
	if l.Client != sim.Kubelet {
		c.target("client", l.Client)
		destinations = append(destinations, toVCenter)
	}
	c.require("", (l.Client == sim.Kubelet) == (l.Node != ""), `the client kubelet needs a "node", and no other client takes one`)
	c.check("to", suggest.Check("destination", l.destination(), destinations))
	c.check("condition", suggest.Check("link condition", l.Condition, sim.LinkConditions()))
}

func (l Link) destination() string {
	return cmp.Or(l.To, when(l.Client == sim.Kubelet, sim.Workload), toVCenter)
}

func (l Link) canMiss() bool { return l.Condition != sim.LinkHealthy }

func (l Link) whyNotHosted() string {
	return when(l.To == sim.Management, cmp.Or(when(l.Client == sim.Kubelet, noSimulatedNode),
		when(strings.HasPrefix(l.Client, "kube-"), l.Client+" is the cluster's own, and its link cannot be cut")))
}

func (l Link) whyNotReal(component string) string {
	return when(componentOf(l.Client) == component && l.Client != component, "the controllers of a real "+component+" cannot be told apart")
}

func (l Link) run(_ context.Context, r *Runner) error {
	to := r.clusterKey(l.destination())
	if r.isReal(l.Client) {
		if err := r.gateLink(l.Client, to, l.Condition); err != nil {
			return err
		}
	}
	w := r.watch("%s did not use its link to %s meanwhile", l.Client, to)
	w.counting(fmt.Sprint("link ", l.Client, "/", l.Node, " ", to), l.strikes(r, to)).client = componentOf(l.Client)
	switch {
	case l.Client == sim.Kubelet:
		return r.world.SetKubeletLink(l.Node, l.destination(), l.Condition)
	case to == toVCenter:
		return r.world.VCenter().SetLink(l.Client, l.Condition)
	}
	return r.world.SetAPILink(l.Client, l.To, l.Condition)
}

func (l Link) strikes(r *Runner, to string) func() int {
	if to == toVCenter {
		return r.calls(func(c sim.Call) bool { return c.Client == componentOf(l.Client) && c.Outcome == string(l.Condition) })
	}
	return func() int {
		count := r.world.APILinkStrikes(componentOf(l.Client), l.Node, to)
		for _, report := range r.realReports(l.Client) {
			count += report.FailedRequests[to]
		}
		return count
	}
}
