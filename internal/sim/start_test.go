package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim"
)

func TestACachedStartGivesTheSameWorld(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("VREPRO_CACHE_DIR", cache)
	shape := fixtures.World{Flavour: fixtures.TKG, Clusters: []fixtures.Cluster{cluster("one")}}
	play := func() (hash string, entry os.FileInfo) {
		pool := needWorlds(t)
		check(t, pool.BecomeAnother())
		world, err := pool.NewWorld(t.Context(), shape, 1)
		check(t, err)
		defer world.Close()
		// A new Machine needs the guests, the bootstrap data and vCenter's thumbprint.
		check(t, world.ScaleTo(t.Context(), sim.Workload, "a", 2))
		check(t, world.Advance(t.Context(), 15*time.Minute))
		if problems := world.Problems(); len(problems) > 0 {
			t.Fatal(problems)
		}
		entries, _ := filepath.Glob(filepath.Join(cache, "starts", "*"))
		if len(entries) != 1 {
			t.Fatalf("the cache holds %q", entries)
		}
		entry, err = os.Stat(entries[0])
		check(t, err)
		return world.TraceHash(), entry
	}
	cold, first := play()
	if warm, second := play(); warm != cold || !os.SameFile(first, second) {
		t.Errorf("the hash is %s when cold, and %s when warm; rebuilt: %v", cold, warm, !os.SameFile(first, second))
	}
	check(t, os.Truncate(filepath.Join(cache, "starts", first.Name()), first.Size()/2))
	if again, third := play(); again != cold || third.Size() <= first.Size()/2 {
		t.Errorf("after damage the hash is %s, not %s, and the entry has %d bytes", again, cold, third.Size())
	}
}

func TestWorldsThatBeginAlikeShareTheirWrites(t *testing.T) {
	pool := needWorlds(t)
	// play grows a pool, does something, and shrinks it.
	play := func(between func(*sim.World)) (hash string, replayed int) {
		world, _ := newWorld(t, cluster("one"))
		defer world.Close()
		check(t, world.ScaleTo(t.Context(), sim.Workload, "a", 2))
		check(t, world.Advance(t.Context(), 15*time.Minute))
		between(world)
		world.Note(fmt.Sprint(world.ScaleTo(t.Context(), sim.Workload, "a", 1)))
		check(t, world.Advance(t.Context(), 15*time.Minute))
		return world.TraceHash(), world.Replayed()
	}
	nothing := func(*sim.World) {}
	for name, other := range map[string]func(*sim.World){
		"later": func(w *sim.World) { check(t, w.Advance(t.Context(), time.Minute)) },
		// No write shows this, and it makes the API server refuse the next one.
		"with a webhook that fails": func(w *sim.World) { check(t, w.ChangeWebhookCertificate(t.Context(), "capi", sim.ExpireCertificate)) },
	} {
		pool.ForgetRecordings()
		alone, none := play(other)
		pool.ForgetRecordings()
		first, _ := play(nothing)
		parted, some := play(other)
		again, all := play(nothing)
		if parted != alone || again != first || parted == first || none != 0 || some == 0 || all <= some {
			t.Errorf("%s: the hash is %s alone and %s shared, and the first world's %s and %s; %d, %d and %d writes were replayed",
				name, alone, parted, first, again, none, some, all)
		}
	}
}

func TestAWorldThatForgetsGoesOn(t *testing.T) {
	world, _ := newWorld(t, cluster("one"))
	workload, err := world.Client(sim.Workload)
	check(t, err)
	for _, name := range []string{"a", "b"} {
		check(t, workload.Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, InvolvedObject: corev1.ObjectReference{Namespace: "default"},
		}))
	}
	for _, replicas := range []int32{2, 1} {
		check(t, world.ScaleTo(t.Context(), sim.Workload, "a", replicas))
		check(t, world.Advance(t.Context(), 15*time.Minute))
		_, err := world.Forget(t.Context(), sim.Retention{Timeline: 5, LogLines: 2, Tasks: 3, Events: 1})
		check(t, err)
		var events corev1.EventList
		check(t, workload.List(t.Context(), &events))
		kept := [...]int{len(world.Timeline()), len(world.VCenter().Calls()), len(world.VCenter().Tasks()), len(events.Items)}
		if problems := world.Problems(); kept != [...]int{5, 5, 3, 1} || len(problems) > 0 {
			t.Fatalf("it keeps %v events, calls, tasks and Events; problems: %q", kept, problems)
		}
		lines := map[string]int{}
		for _, line := range world.Logs() {
			lines[line.Component+"/"+line.Container]++
		}
		if lines["capv/manager"] != 2 || lines["capi/manager"] != 2 {
			t.Fatalf("it keeps these lines: %v", lines)
		}
	}
}
