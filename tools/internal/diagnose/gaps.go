package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Gap is something that was needed and not collected.
type Gap struct {
	What string
	// InVCenter means that only vCenter can show it.
	InVCenter bool
}

// Collect returns the command that fills the gaps. People mail what they are told to collect, so it is never a
// kubectl or govc command: those print bootstrap data, keys and passwords.
func Collect(gaps []Gap) string {
	const command = "vrepro collect --kubeconfig FILE --workload-kubeconfig FILE --out site.tar.gz"
	if slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.InVCenter }) {
		return "GOVC_URL=URL " + command
	}
	return command
}

func needKind[T snapshot.Object](kube *snapshot.Kube, kind snapshot.Kind, objects snapshot.Objects[T]) []Gap {
	if objects.Collected {
		return nil
	}
	return []Gap{KindGap(kube, kind, objects.Problem)}
}

// NewGap adds the problem, if there is one, to the description.
func NewGap(what, problem string) Gap {
	if problem != "" {
		what += " (" + problem + ")"
	}
	return Gap{What: what}
}

// KindGap is the want of a kind of API object.
func KindGap(kube *snapshot.Kube, kind snapshot.Kind, problem string) Gap {
	return NewGap(fmt.Sprintf("%s in cluster %s", kind, cmp.Or(kube.Name, "management")), problem)
}

// VCenterGap is the want of something that vCenter holds.
func VCenterGap(what, problem string) Gap {
	return Gap{What: NewGap(what, problem).What, InVCenter: true}
}

func needVMs(s *snapshot.Snapshot) []Gap {
	if s.VCenter.VMs.Collected {
		return nil
	}
	return []Gap{VCenterGap("vCenter's virtual machines", s.VCenter.VMs.Problem)}
}
