package chart

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/vrepro/vrepro/internal/sim"
	"github.com/vrepro/vrepro/scenarios/artifact"
)

func at(seconds int) time.Time { return time.Date(2025, 1, 1, 0, 0, seconds, 0, time.UTC) }

func write(seconds int, verb, kind, name, change string) artifact.Entry {
	return artifact.Entry{Event: sim.Event{At: at(seconds), Where: "management", Verb: verb, Kind: kind, Name: name}, Change: json.RawMessage(change)}
}

func hour(timeline ...artifact.Entry) Saved {
	return Saved{Course: artifact.Course{Started: at(0), Ended: at(3600)}, Timeline: timeline}
}

// states lists a lane's spans.
func states(c Chart, name string) (all []string) {
	for _, lane := range c.Lanes {
		for _, row := range lane.Rows {
			for _, s := range row.Spans {
				if lane.Name == name {
					all = append(all, fmt.Sprintf("%s [%s] %v..%v %s: %s", row.Name, row.Group, s.From, s.To, s.Tone, s.Label))
				}
			}
		}
	}
	return all
}

func TestOnlyMachinesWithoutTroubleFold(t *testing.T) {
	var timeline []artifact.Entry
	for i, life := range []int{60, 60, 60, 1000} {
		name := fmt.Sprint("ns/m", i)
		timeline = append(timeline, write(100*i, "create", "Machine", name, `{}`), write(100*i+life, "remove", "Machine", name, ""))
	}
	gomega.NewWithT(t).Expect(states(New(hour(timeline...)), "Machines")).To(gomega.HaveExactElements(
		"ns/m0 [came and went] 0..60 busy: Pending", "ns/m1 [came and went] 100..160 busy: Pending",
		"ns/m2 [came and went] 200..260 busy: Pending", "ns/m3 [] 300..1300 bad: Pending"))
}

func TestVMsAndDisksFollowTheInventory(t *testing.T) {
	saved := hour(write(10, "create", "VSphereVM", "ns/b", `{}`))
	first, later, disks := artifact.Moment{At: at(0)}, artifact.Moment{At: at(50), After: 1}, []string{"d"}
	saved.Course.Disks = []artifact.Disk{{Moment: first, Path: "d"}}
	saved.Course.VMs = []artifact.VM{
		{Moment: first, Name: "a", PoweredOn: true, Disks: disks}, {Moment: first, Name: "image", Template: true},
		{Moment: later, Name: "a", Disks: disks}, {Moment: later, Name: "b", PoweredOn: true, Disks: disks},
	}
	c, g := New(saved), gomega.NewWithT(t)
	g.Expect(states(c, "VMs")).To(gomega.HaveExactElements(
		"a [] -1..50 good: on", "a [] 50..3601 warn: off", "b [] 10..50 busy: not created", "b [] 50..3601 good: on"))
	g.Expect(states(c, "Disks")).To(gomega.HaveExactElements("d [] -1..50 good: in a", "d [] 50..3601 bad: in 2 VMs: a, b"))
}

func TestAChangeShowsOrderAndWithholdsSecrets(t *testing.T) {
	c := New(hour(
		write(1, "create", "Cluster", "c", `{"spec": {"labels": ["a", "b"], "paused": true, "replicas": 1000000}}`),
		write(2, "update", "Cluster", "c", `{"metadata": {"resourceVersion": "2"}, "spec": {"labels": ["b", "a"], "paused": null}}`),
		write(3, "create", "Secret", "s", `{"data": {"password": "c2VjcmV0"}}`),
	))
	g := gomega.NewWithT(t)
	g.Expect(c.Events[0].Change).To(gomega.ContainElement(Field{Path: "spec.replicas", New: "1000000"}))
	g.Expect(c.Events[1].Change).To(gomega.HaveExactElements(Field{"spec.labels[0]", "a", "b"}, Field{"spec.labels[1]", "b", "a"}, Field{"spec.paused", "true", ""}))
	g.Expect(c.Events[2].Change).To(gomega.HaveExactElements(Field{Path: "data.password", New: "(withheld)"}))
}

// labels lists those of a lane's marks.
func labels(c Chart, name string) (all []string) {
	for _, lane := range c.Lanes {
		for _, row := range lane.Rows {
			for _, mark := range row.Marks {
				if lane.Name == name {
					all = append(all, fmt.Sprintf("%s %s: %s", row.Name, mark.Tone, mark.Label))
				}
			}
		}
	}
	return all
}

func TestTheOrderHasWhatActsOnTheWorld(t *testing.T) {
	call := func(method, outcome string) artifact.Entry {
		return artifact.Entry{Event: sim.Event{Actor: "csi", Verb: "call", Kind: method, Outcome: outcome}}
	}
	saved := hour(write(0, "create", "Pod", "p", `{}`), call("FindByUuid", "ok"), call("DetachDisk_Task", "NotAuthenticated"))
	saved.Course.Steps = []artifact.Step{
		{Action: "expect"}, {Moment: artifact.Moment{After: 1}, Action: "cordon", Text: "cordon"},
		{Moment: artifact.Moment{After: 3}, Action: "fix", Text: "fix", Failed: true},
	}
	c, g := New(saved), gomega.NewWithT(t)
	var titles []string
	for _, i := range c.Order {
		titles = append(titles, c.Events[i].Title)
	}
	g.Expect(titles).To(gomega.HaveExactElements("create Pod p", "cordon", "DetachDisk_Task", "fix"))
	g.Expect(labels(c, "Faults")).To(gomega.HaveExactElements("steps fault: cordon", "fix failed: failed: vrepro fix"))
}

func TestAFailedBootIsNamedByItsCause(t *testing.T) {
	saved, first := hour(), artifact.Moment{At: at(0)}
	saved.Course.VMs = []artifact.VM{{Moment: first, Name: "old", PoweredOn: true}}
	saved.Course.GuestLogs = []artifact.GuestLog{
		{Moment: first, VM: "old", Output: "long ago\n"},
		{Moment: artifact.Moment{At: at(60)}, VM: "a", Output: "joined\n"},
		{Moment: artifact.Moment{At: at(70)}, VM: "b", Output: "init\nno such unit\ncc_scripts_user.py[WARNING]: Failed to run module scripts_user\n"},
		{Moment: artifact.Moment{At: at(80)}, VM: "c", Output: "init\nutil.py[WARNING]: Failed loading yaml blob\n"},
	}
	c, g := New(saved), gomega.NewWithT(t)
	g.Expect(labels(c, "Logged errors")).To(gomega.HaveExactElements("cloud-init bad: no such unit", "cloud-init bad: util.py[WARNING]: Failed loading yaml blob"))
	g.Expect(labels(c, "VMs")).To(gomega.HaveExactElements("a plain: ", "b bad: ", "c bad: "))
	g.Expect(c.Events[0]).To(gomega.And(gomega.HaveField("Title", "VM old at the start"), gomega.HaveField("Text", []string{"long ago"})))
}

func TestBackOffsAreRepeats(t *testing.T) {
	for _, delay := range []string{"1s", "2m2s", "1h0m0s", "1.5s"} {
		if got, want := withoutNumbers("retry in "+delay+")"), withoutNumbers("retry in 500ms)"); got != want {
			t.Errorf("%q and %q differ", got, want)
		}
	}
}
