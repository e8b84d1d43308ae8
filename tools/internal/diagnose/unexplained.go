package diagnose

import (
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// failureLimit is how long a failure may last before it counts as more than a blip.
	failureLimit = 10 * time.Minute
	// deletionLimit leaves time for a slow drain and a forced detach.
	deletionLimit = 30 * time.Minute
	// progressLimit is how long a cluster at work may go without gaining a Node.
	progressLimit = time.Hour
)

// Stuck is an object that has stopped making progress.
type Stuck struct {
	Cluster string
	Object  string
	// State says how it is stuck.
	State string
	// Since is zero if the evidence does not tell.
	Since time.Time
	// Chain leads from the Cluster through the objects that fail, to the one that Cause quotes.
	Chain []string
	Cause Quote
}

// survey lists what is stuck, each fault once, at the highest object that names it.
type survey struct {
	site        *snapshot.Snapshot
	kubes       kubeIndex
	attachments map[nodeKey][]snapshot.VolumeAttachment
	machines    map[string][]snapshot.Machine

	// explained holds the objects that findings name, and incidents the findings' clusters.
	explained map[clusterObject]bool
	incidents map[clusterObject]bool
	// covered holds the objects that belong to a fault already seen, and troubled their clusters.
	covered  map[clusterObject]bool
	troubled map[string]bool
	stuck    []Stuck
}

type clusterObject struct{ cluster, object string }

// Unexplained returns whatever is stuck for a reason that none of the findings, by incident, gives.
func Unexplained(s *snapshot.Snapshot, findings map[string][]Finding) []Stuck {
	v := &survey{
		site: s, kubes: indexKubes(s.Kubes()), attachments: attachmentsByNode(s.Kubes()), machines: byCluster(s.Management.Machines.Items),
		explained: map[clusterObject]bool{}, incidents: map[clusterObject]bool{}, covered: map[clusterObject]bool{}, troubled: map[string]bool{},
	}
	for incident, list := range findings {
		for _, finding := range list {
			v.explain(incident, finding)
		}
	}
	for _, machine := range s.Management.Machines.Items {
		v.surveyMachine(machine)
	}
	v.surveyInfrastructure()
	v.surveyClusters()
	for _, kube := range s.Kubes() {
		v.surveyKube(kube)
	}
	slices.SortStableFunc(v.stuck, func(a, b Stuck) int { return a.Since.Compare(b.Since) })
	return v.stuck
}

func (v *survey) explain(incident string, finding Finding) {
	if finding.Verdict != Found && finding.Verdict != Suspected {
		return
	}
	v.incidents[clusterObject{finding.Cluster, incident}] = true
	v.troubled[finding.Cluster] = true
	for _, object := range finding.Objects {
		v.explained[clusterObject{finding.Cluster, object}] = true
	}
	for _, located := range finding.Explains {
		v.explained[clusterObject{located.Cluster, located.Object}] = true
		v.troubled[located.Cluster] = true
	}
}

func (v *survey) lasted(since time.Time, limit time.Duration) bool {
	return !since.IsZero() && v.site.Now.Sub(since) >= limit
}

// report lists the chain's first object, unless it is part of a fault that was listed or explained.
func (v *survey) report(cluster, state string, since time.Time, chain ...link) {
	head := chain[0]
	known := v.covered[clusterObject{cluster, head.String()}]
	stuck := Stuck{Cluster: cluster, Object: head.String(), State: state, Since: since, Cause: quoteObject(head.Meta, "%s, and reports no failing condition", state)}
	if parent := snapshot.KindCluster.Name + " " + cluster; head.ClusterKey() != "" && head.Kind != snapshot.KindCluster {
		stuck.Chain = []string{parent}
	}
	for i, l := range chain {
		known = known || v.explained[clusterObject{cluster, l.String()}]
		v.covered[clusterObject{cluster, l.String()}] = true
		if i == 0 || l.problem != "" {
			stuck.Chain = append(stuck.Chain, l.String())
		}
		if l.problem != "" {
			stuck.Cause = quoteObject(l.Meta, "%s", l.problem)
		}
	}
	if !known {
		stuck.Chain = slices.Compact(stuck.Chain)
		v.stuck = append(v.stuck, stuck)
	}
}

func (v *survey) surveyMachine(machine snapshot.Machine) {
	cluster := machine.ClusterKey()
	state, since := v.machineState(machine)
	if state == "" && !machine.Deleting() && machine.Node != "" {
		return
	}
	chain := v.machineChain(machine)
	if state == "" {
		// The Machine is at work, and that accounts for the objects beneath it.
		for _, l := range chain {
			v.covered[clusterObject{cluster, l.String()}] = true
		}
		return
	}
	if v.lacksImage(machine.Meta) && !machine.Deleting() && machine.Node != "" ||
		machine.ProviderID == "" && v.incidents[clusterObject{cluster, VCenterDisconnectName}] {
		v.explained[clusterObject{cluster, machine.String()}] = true
	}
	v.troubled[cluster] = true
	v.report(cluster, state, since, chain...)
}

// lacksImage reports a failing condition that ImageDeletion accounts for, by a finding or a risk.
func (v *survey) lacksImage(object snapshot.Meta) bool {
	_, gone := object.Because("VirtualMachineImageNotFound")
	return gone && v.site.Management.VirtualMachines.Collected
}

// machineState is empty unless the Machine is stuck.
func (v *survey) machineState(machine snapshot.Machine) (string, time.Time) {
	ready, _ := snapshot.List[snapshot.Condition]{Items: machine.Conditions}.Find(func(c snapshot.Condition) bool { return c.Type == "Ready" })
	switch {
	case machine.Deleting():
		if v.lasted(machine.Deleted, deletionLimit) {
			return "is still deleting", machine.Deleted
		}
	case machine.Failure != "":
		return "has failed", linkOf(machine.Meta).since
	case machine.Node == "":
		if v.lasted(machine.Created, joinLimit) {
			return "has no Node", machine.Created
		}
	case ready.Status != "True" && v.lasted(ready.Since, joinLimit):
		return "is not ready", ready.Since
	}
	return "", time.Time{}
}

// surveyInfrastructure finds the VMs and infrastructure machines whose Machine was not seen, or does not tell.
func (v *survey) surveyInfrastructure() {
	m := &v.site.Management
	var links []link
	for _, object := range slices.Concat(m.VSphereMachines.Items, m.SupervisorMachines.Items, m.VSphereVMs.Items) {
		links = append(links, infrastructureLink(object))
	}
	for _, vm := range m.VirtualMachines.Items {
		links = append(links, linkOf(vm.Meta))
	}
	for _, l := range links {
		cluster, before := l.ClusterKey(), len(v.stuck)
		switch {
		case l.Deleting():
			v.reportDeleting(cluster, l)
		case v.lacksImage(l.Meta):
		case l.problem != "" && v.lasted(l.since, joinLimit):
			v.report(cluster, "is not ready", l.since, l)
		}
		v.troubled[cluster] = v.troubled[cluster] || len(v.stuck) > before
	}
}

func (v *survey) reportDeleting(cluster string, object link) {
	if v.lasted(object.Deleted, deletionLimit) {
		v.report(cluster, "is still deleting", object.Deleted, object)
	}
}

func (v *survey) surveyKube(kube *snapshot.Kube) {
	for _, node := range kube.Nodes.Items {
		l := nodeLink(node)
		if l.problem != "" && v.lasted(l.since, failureLimit) {
			v.report(kube.Name, "is not ready", l.since, l)
		}
		v.reportDeleting(kube.Name, l)
	}
	for _, attachment := range kube.VolumeAttachments.Items {
		l := attachmentLink(attachment)
		if l.problem != "" && v.lasted(l.since, failureLimit) {
			v.report(kube.Name, "keeps failing", l.since, l)
		}
		v.reportDeleting(kube.Name, l)
	}
	for _, volume := range kube.PersistentVolumes.Items {
		v.reportDeleting(kube.Name, link{Meta: volume.Meta})
	}
	for _, pod := range kube.Pods.Items {
		v.reportDeleting(kube.Name, link{Meta: pod.Meta})
	}
	for _, controller := range append(snapshot.Controllers(), snapshot.TKG) {
		for _, pod := range kube.PodsOf(controller) {
			if c, ok := pod.Condition("Ready", "False"); ok && c.Reason != "PodCompleted" && v.lasted(c.Since, failureLimit) {
				v.report(kube.Name, "is not ready", c.Since, link{Meta: pod.Meta, problem: describe(c)})
			}
		}
	}
}
