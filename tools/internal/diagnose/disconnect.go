package diagnose

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	// neglectLimit is far above the seconds in which a working CAPV answers a change.
	neglectLimit = 10 * time.Minute
	// retryWindow is above the longest back-off, 1000 s, so a reconcile that keeps failing logs within it.
	retryWindow = 20 * time.Minute

	doubleLogout = "CAPV logged out twice after a failed keep-alive, as it does when it deadlocks. " +
		"The first logout never returns, and the second waits for it while holding the session lock."
	disconnectCause = "CAPV is running but has stopped reconciling everything that needs vCenter, and logs no error. " +
		"After a failed keep-alive it logged out from inside the keep-alive handler, and every reconcile now waits on the session lock."
)

// VCenterDisconnect looks for a CAPV that is deadlocked on its session lock. Its targets are the objects that
// CAPV neglects. It never goes by CAPV's version, because the defect came back after its first fix.
func VCenterDisconnect(s *snapshot.Snapshot) Diagnosis[snapshot.Infrastructure] {
	var d Diagnosis[snapshot.Infrastructure]
	m := &s.Management
	log := readSessionLog(m.Logs[snapshot.CAPV], s.Now)
	missing := slices.Concat(needKind(m, snapshot.KindVSphereVM, m.VSphereVMs), needKind(m, snapshot.KindVSphereCluster, m.VSphereClusters))
	neglected := neglectedObjects(s, neglectLimit)
	paused := len(neglected)
	neglected = slices.DeleteFunc(neglected, func(object snapshot.Infrastructure) bool { return isPaused(m, object.Meta) })
	paused -= len(neglected)

	switch {
	case len(neglected) == 0 && len(missing) > 0 && log.hung():
		finding := Finding{Verdict: Suspected, Summary: doubleLogout, Missing: missing}
		log.support(&finding)
		d.add(finding)
	case len(neglected) == 0 && paused > 0:
		d.settle(missing, "The only objects that CAPV leaves alone are paused."+checked(capvClusters(m)))
	case len(neglected) == 0:
		d.settle(missing, "No VSphereVM or VSphereCluster has been left waiting for CAPV."+checked(capvClusters(m)))
		d.Risks = log.latentRisk(m)
	case capvStopped(m):
		d.settle(nil, "Objects are waiting because CAPV has no ready pod, which is another fault."+checked(capvClusters(m)))
	case len(log.failures) > 0:
		d.settle(nil, "Objects are waiting because CAPV's reconciles fail. It is still trying, so it is not deadlocked."+checked(capvClusters(m)))
		d.Otherwise.quoteLast(log.failures)
	case log.blockedByAPIServer():
		d.settle(nil, "Objects are waiting because CAPV cannot read or write them, which is another fault."+checked(capvClusters(m)))
		d.Otherwise.quoteLast(log.cutOff)
	case !log.provesSilence && reportsUnreachable(m):
		d.settle(log.gaps(), "")
	default:
		addNeglected(s, &d, neglected, log)
	}
	if len(neglected) == 0 && !capvStopped(m) && len(log.failures) == 0 {
		var clusters []string
		for _, object := range neglectedObjects(s, math.MinInt64) {
			if !isPaused(m, object.Meta) {
				clusters = append(clusters, object.ClusterKey())
			}
		}
		d.tooEarly(s, clusters, "Objects are waiting for CAPV, but not for long enough to judge.", neglectLimit)
	}
	return d.finished()
}

// neglectedObjects have waited that long for CAPV, during a time in which it neither restarted nor made progress on any VM.
func neglectedObjects(s *snapshot.Snapshot, limit time.Duration) []snapshot.Infrastructure {
	m := &s.Management
	var lastAlive time.Time
	for _, vm := range m.VSphereVMs.Items {
		for _, condition := range vm.Conditions {
			lastAlive = latest(lastAlive, condition.Since)
		}
	}
	// A standby replica's restart changes nothing, so the oldest pod counts.
	if pods := m.PodsOf(snapshot.CAPV); len(pods) > 0 && !capvStopped(m) {
		oldest := slices.MinFunc(pods, func(a, b snapshot.Pod) int { return a.Started.Compare(b.Started) })
		lastAlive = latest(lastAlive, oldest.Started)
	}
	return slices.DeleteFunc(slices.Concat(m.VSphereVMs.Items, m.VSphereClusters.Items), func(object snapshot.Infrastructure) bool {
		since, waiting := waitingSince(object)
		return !waiting || since.IsZero() || lostItsOwner(m, object) || s.Now.Sub(latest(since, lastAlive)) < limit
	})
}

// lostItsOwner finds a VSphereVM that CAPV leaves alone on purpose.
func lostItsOwner(m *snapshot.Kube, object snapshot.Infrastructure) bool {
	owner := object.Owner(snapshot.KindVSphereMachine)
	_, exists := m.VSphereMachines.Get(object.Namespace, owner)
	return owner != "" && m.VSphereMachines.Collected && !exists
}

func waitingSince(object snapshot.Infrastructure) (time.Time, bool) {
	if object.Kind == snapshot.KindVSphereCluster {
		// CAPV ignores a VSphereCluster that no Cluster owns, and deletes one only after its VMs.
		return object.Created, !object.Reconciled() && !object.Deleting() && object.Owner(snapshot.KindCluster) != ""
	}
	if object.Deleting() {
		_, started := object.Because("Deleting")
		_, failed := object.Because("DeletionFailed")
		return object.Deleted, !started && !failed
	}
	return object.Created, !object.Reconciled()
}

func isPaused(m *snapshot.Kube, object snapshot.Meta) bool {
	_, name, _ := strings.Cut(object.ClusterKey(), "/")
	cluster, _ := m.Clusters.Get(object.Namespace, name)
	return cluster.Paused || object.Annotated(snapshot.PausedAnnotation)
}

// capvStopped is true only if the evidence shows it.
func capvStopped(m *snapshot.Kube) bool {
	if m.Pods.Collected {
		return !slices.ContainsFunc(m.PodsOf(snapshot.CAPV), func(pod snapshot.Pod) bool { return pod.Ready })
	}
	return m.Deployments.Collected &&
		!slices.ContainsFunc(m.DeploymentsOf(snapshot.CAPV), func(d snapshot.Workload) bool { return d.ReadyReplicas > 0 })
}

func reportsUnreachable(m *snapshot.Kube) bool {
	return slices.ContainsFunc(m.VSphereClusters.Items, func(cluster snapshot.Infrastructure) bool {
		_, unreachable := cluster.Condition("VCenterAvailable", "False")
		return unreachable
	})
}

func capvClusters(m *snapshot.Kube) []string {
	var clusters []string
	for _, object := range slices.Concat(m.VSphereVMs.Items, m.VSphereClusters.Items) {
		clusters = append(clusters, object.ClusterKey())
	}
	return clusters
}

// addNeglected quotes, for each cluster, an object without status, then the log, then the rest.
func addNeglected(s *snapshot.Snapshot, d *Diagnosis[snapshot.Infrastructure], neglected []snapshot.Infrastructure, log sessionLog) {
	m := &s.Management
	common := Finding{Verdict: Found, Summary: disconnectCause, Repairable: DeploymentsOf(m, snapshot.CAPV)}
	common.Missing = slices.Concat(needKind(m, snapshot.KindCluster, m.Clusters), needKind(m, snapshot.KindPod, m.Pods), log.gaps())
	if len(common.Missing) > 0 {
		common.Verdict = Suspected
		common.Summary = "CAPV leaves objects unreconciled, as it does when it deadlocks. A pause, a stopped CAPV or a failing login would look the same."
	}
	log.support(&common)
	if len(common.Quotes) == 0 {
		common.quoteLast(log.Containing("waiting for ready state"))
	}
	for _, pod := range m.PodsOf(snapshot.CAPV) {
		if pod.Ready {
			common.quote(pod.Meta, "is Ready")
		}
	}
	byDeletion := groupBy(neglected, snapshot.Infrastructure.Deleting)
	for _, object := range slices.Concat(byDeletion[false], byDeletion[true]) {
		finding := common
		finding.Cluster, finding.Objects = object.ClusterKey(), []string{object.String()}
		finding.Quotes = slices.Concat([]Quote{neglectQuote(s.Now, object)}, common.Quotes)
		d.add(finding, object)
	}
}

func neglectQuote(now time.Time, object snapshot.Infrastructure) Quote {
	if object.Deleting() {
		return quoteObject(object.Meta, "deleted %s ago, and CAPV has not begun to delete it", span(now.Sub(object.Deleted)))
	}
	return quoteObject(object.Meta, "created %s ago, and still has no status", span(now.Sub(object.Created)))
}
