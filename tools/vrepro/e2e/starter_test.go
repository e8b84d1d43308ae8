package e2e

import "testing"

// A new bug goes through the whole loop with no Go.
func TestTheStarterScenario(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.exits(2, "vrepro new My_Bug", "not a valid name")
	term.exits(2, "vrepro new dual-mounts", "built-in")
	term.exits(2, "echo mine >taken.rules.yaml; vrepro new taken", "taken.rules.yaml exists already")
	term.run("test ! -e taken.yaml && cat taken.rules.yaml", `\Amine\n\z`)

	term.run("vrepro new bugs/my-bug && test -s bugs/scenario.schema.json", `vrepro run bugs/my-bug.yaml$`)
	term.run("vrepro validate bugs/*.yaml", `rules.yaml: ok \(the detector my-bug\)`, "3 arms")
	term.run("vrepro run bugs/my-bug.yaml --artifacts out", "^3 of 3 arms passed", "^  Detector .* pre-drain hook", "^  Repair +Remove the hook")
	term.exits(1, "vrepro detect --rules bugs/my-bug.rules.yaml --now 2025-01-01T03:00:00Z out/my-bug/reproduce/objects", "my-bug", `management.yaml:\d+`)
}
