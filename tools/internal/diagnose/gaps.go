package diagnose

import (
	"cmp"
	"fmt"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// need returns one Gap if the list was not collected, and else none.
func need[T any](list snapshot.List[T], what, command string) []Gap {
	if list.Collected {
		return nil
	}
	if list.Problem != "" {
		what += " (" + list.Problem + ")"
	}
	return []Gap{{What: what, Command: command}}
}

func needKind[T snapshot.Object](kube *snapshot.Kube, kind snapshot.Kind, objects snapshot.Objects[T]) []Gap {
	return need(objects.List,
		fmt.Sprintf("%s in cluster %s", kind, cmp.Or(kube.Name, "management")),
		fmt.Sprintf("kubectl get %s -A -o yaml --show-managed-fields", kind))
}

func needVMs(s *snapshot.Snapshot) []Gap {
	return need(s.VCenter.VMs, "vCenter's virtual machines", "govc vm.info -json '*'")
}
