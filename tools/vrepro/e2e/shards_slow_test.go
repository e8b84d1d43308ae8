//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestShardsMergeToTheUnshardedRun(t *testing.T) {
	term := newTerminal(t)
	term.write("seeded.yaml", strings.Replace(seeded, "nodes: 5", "nodes: 1", 1))
	const run = "vrepro run shutdown-node-detach seeded.yaml --arm reproduce --arm control --parallel 1"
	whole := armsOf(t, term.run(run+" -o json"))
	// As an Indexed Job counts, and into one directory.
	term.run("for i in 0 1 2; do " + run + " --shard $i/3 --artifacts out || exit; done")
	if merged := armsOf(t, term.run("vrepro report out -o json")); len(whole) != 4 || !slices.Equal(merged, whole) {
		t.Errorf("the shards gave %+v, and the whole run %+v", merged, whole)
	}
	term.run(run + " --shard 3/3 --seed 2 --artifacts out")
	term.exits(2, "vrepro report out", "not shards of one run: the seed is 1 or 9 and 2")
}
