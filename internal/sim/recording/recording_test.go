package recording

import (
	"reflect"
	"testing"
)

func stored(value string) Exchange {
	return Exchange{Status: 200, Reply: []byte(value), Writes: []Write{{"kept", []byte(value)}, {"removed", []byte{}}}}
}

func TestOnlyTheSameHistoryIsReplayed(t *testing.T) {
	var tree Tree
	a, b, refused := Key{1}, Key{2}, Key{3}
	first := tree.Start("start")
	first.Record(a, stored("a"))
	first.Record(refused, Exchange{Status: 409})
	first.Record(b, stored("b"))

	want := func(c *Cursor, key Key, value string) {
		t.Helper()
		if got, ok := c.Replay(key); ok != (value != "") || ok && !reflect.DeepEqual(got, stored(value)) {
			t.Errorf("got %+v, %t, want %q", got, ok, value)
		}
	}
	want(tree.Start("another start"), a, "")
	second := tree.Start("start")
	want(second, b, "")
	want(second, a, "a")
	want(second, b, "")
	want(second, refused, "")
	second.Record(refused, Exchange{Status: 409})
	want(second, b, "b")
}

func TestAWorldThatLosesARaceStops(t *testing.T) {
	var tree Tree
	winner, loser := tree.Start("start"), tree.Start("start")
	winner.Record(Key{1}, stored("its UID"))
	if loser.Record(Key{1}, stored("another UID")); loser.Active() || !winner.Active() {
		t.Errorf("active: the loser %t, the winner %t", loser.Active(), winner.Active())
	}
}

func TestAFullTreeStartsAfresh(t *testing.T) {
	var tree Tree
	old := tree.Start("start")
	old.Record(Key{1}, stored("a"))
	following := tree.Start("start")
	tree.size = limit
	if _, ok := tree.Start("start").Replay(Key{1}); ok {
		t.Error("it has kept its past")
	}
	if _, ok := following.Replay(Key{1}); !ok {
		t.Error("a world that had begun has lost its way")
	}
	if old.Record(Key{2}, stored("b")); old.Active() {
		t.Error("a world of the old tree records in the new one")
	}
}
