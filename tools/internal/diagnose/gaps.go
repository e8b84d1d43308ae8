package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

// Gap is something that was needed and not collected.
type Gap struct {
	What string
	// Command would show it.
	Command string

	// kind and cluster are set if it is a kind of API object.
	kind, cluster string
}

// Collect returns one command line for the gaps. One kubectl context reaches one cluster, so it asks only for
// the kinds that the first such cluster lacks.
func Collect(gaps []Gap) string {
	var cluster string
	var kinds, commands []string
	for _, gap := range gaps {
		switch {
		case gap.kind == "":
			commands = append(commands, gap.Command)
		case cluster == "" || cluster == gap.cluster:
			cluster, kinds = gap.cluster, append(kinds, gap.kind)
		}
	}
	if len(kinds) > 0 {
		commands = slices.Insert(commands, 0, getCommand(distinct(kinds)...))
	}
	return strings.Join(distinct(commands), "; ")
}

func getCommand(kinds ...string) string {
	return "kubectl get " + strings.Join(kinds, ",") + " -A -o yaml --show-managed-fields"
}

// need returns one Gap if the list was not collected, and else none.
func need[T any](list snapshot.List[T], what, command string) []Gap {
	if list.Collected {
		return nil
	}
	return []Gap{NewGap(what, list.Problem, command)}
}

func needKind[T snapshot.Object](kube *snapshot.Kube, kind snapshot.Kind, objects snapshot.Objects[T]) []Gap {
	if objects.Collected {
		return nil
	}
	return []Gap{KindGap(kube, kind, objects.Problem)}
}

// NewGap adds the problem, if there is one, to the description.
func NewGap(what, problem, command string) Gap {
	if problem != "" {
		what += " (" + problem + ")"
	}
	return Gap{What: what, Command: command}
}

// KindGap is the want of a kind of API object.
func KindGap(kube *snapshot.Kube, kind snapshot.Kind, problem string) Gap {
	cluster := cmp.Or(kube.Name, "management")
	gap := NewGap(fmt.Sprintf("%s in cluster %s", kind, cluster), problem, getCommand(kind.String()))
	gap.kind, gap.cluster = kind.String(), cluster
	return gap
}

func needVMs(s *snapshot.Snapshot) []Gap {
	return need(s.VCenter.VMs, "vCenter's virtual machines", "govc vm.info -json '*'")
}
