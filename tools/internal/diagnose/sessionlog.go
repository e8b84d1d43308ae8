package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

var (
	keepAliveFailure = regexp.MustCompile(`(?i)failed to keep alive`)
	sessionLogout    = regexp.MustCompile(`(?i)performing session log ?out`)
	sessionCheck     = regexp.MustCompile(`(?i)keep alive|unable to check if`)
	anyFailure       = regexp.MustCompile(`(?i)error|failed|unable|cannot`)
	aboutSession     = regexp.MustCompile(`(?i)session|/sdk|thumbprint|password|login|(connect|connectivity) to vcenter|find datacenter`)
	apiFailure       = regexp.MustCompile(`(?i)failed calling webhook|failed to watch`)
	// A VSphereVM's reconcile takes the session lock first, so one that fails in any way has got past it.
	vmReconcileError = regexp.MustCompile(`Reconciler error.*controller\W{1,3}vspherevm\b|controller/vspherevm\b.*Reconciler error`)
)

// sessionLog is what CAPV's log says about its vCenter sessions.
type sessionLog struct {
	snapshot.Log
	// keepAlive holds the last failed keep-alive, if any, and logouts those that followed it.
	keepAlive, logouts []snapshot.Line
	// failures are recent errors from reconciles that returned, and so do not hold the session lock.
	failures []snapshot.Line
	// cutOff are recent signs that CAPV cannot read or write its objects.
	cutOff []snapshot.Line
	// provesSilence means that the log reaches back far enough to have shown such an error.
	provesSilence bool
}

func readSessionLog(log snapshot.Log, now time.Time) sessionLog {
	result := sessionLog{Log: log}
	for _, line := range log.Items {
		switch {
		case keepAliveFailure.MatchString(line.Text):
			result.keepAlive, result.logouts = []snapshot.Line{line}, nil
		case sessionLogout.MatchString(line.Text):
			result.logouts, result.failures = append(result.logouts, line), nil
		case !line.At.IsZero() && now.Sub(line.At) > retryWindow:
		case vmReconcileError.MatchString(line.Text),
			anyFailure.MatchString(line.Text) && aboutSession.MatchString(line.Text) && !sessionCheck.MatchString(line.Text):
			result.failures = append(result.failures, line)
		case apiFailure.MatchString(line.Text):
			result.cutOff = append(result.cutOff, line)
		}
	}
	result.provesSilence = log.Collected && (log.CutAt.IsZero() || now.Sub(log.CutAt) >= retryWindow || result.hung())
	return result
}

// hung reports both stages of the deadlock: the keep-alive's logout, and then a reconcile's.
func (l sessionLog) hung() bool {
	return len(l.keepAlive) > 0 && len(l.logouts) >= 2 && len(l.failures) == 0
}

// blockedByAPIServer allows for the odd failed watch, which any controller logs.
func (l sessionLog) blockedByAPIServer() bool { return len(l.cutOff) >= 3 && !l.hung() }

func (l sessionLog) gaps() []Gap {
	if l.provesSilence {
		return nil
	}
	return []Gap{NewGap(fmt.Sprintf("the last %s of CAPV's log", span(retryWindow)), l.Problem)}
}

func (l sessionLog) support(finding *Finding) {
	finding.quoteLast(l.keepAlive)
	finding.quoteLast(l.logouts)
}

func (l sessionLog) latentRisk(m *snapshot.Kube) []Risk {
	if len(l.keepAlive) == 0 || len(l.logouts) == 0 {
		return nil
	}
	pods := m.PodsOf(snapshot.CAPV)
	// A saved log can span a restart, which has ended the hang.
	if at := l.keepAlive[0].At; !at.IsZero() && len(pods) > 0 && !slices.ContainsFunc(pods, func(pod snapshot.Pod) bool { return !pod.Started.After(at) }) {
		return nil
	}
	risk := Risk{
		Cluster: m.Name,
		Summary: "CAPV logged out from inside a failed keep-alive, which never returns. From the next failed session check on, " +
			"it does no work that needs vCenter until it is restarted.",
	}
	for _, pod := range pods {
		risk.Objects = append(risk.Objects, pod.String())
	}
	return []Risk{risk}
}
