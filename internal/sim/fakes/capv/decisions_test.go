package capv_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/vrepro/vrepro/fixtures/api/capv"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/capv"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/netfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/callfault"
	"github.com/vrepro/vrepro/internal/sim/vcenter/wire"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// trial is a situation in which each of a decision's choices ends in another way.
type trial struct {
	// play gets a name for its Machine, and returns what came of it.
	play func(w *world, name string) string
	want map[string]string
}

// choose restarts CAPV as its newest release, but for one choice.
func (w *world) choose(decision string, choice component.Choice) {
	c := capv.Component()
	offered := c.Decisions[slices.IndexFunc(c.Decisions, func(d component.Decision) bool { return d.Name == decision })].Choices
	for i := range offered {
		if offered[i].Name == choice.Name {
			offered[i].In = []string{c.DefaultRelease()}
		}
	}
	w.run(c, c.DefaultRelease())
	w.Advance(time.Second)
}

func (w *world) spoil(method, target string, effect callfault.Effect, times int) {
	w.Must(w.VCenter.AddCallFault(callfault.Spec{Method: method, Target: target, Effect: effect, Times: times}))
}

func (w *world) provision(name string) {
	w.addClone(name, image)
	w.settle()
}

func (w *world) poke(name string) {
	w.Must(edit(w, name, func(vm *infrav1.VSphereVM) { vm.Annotations = map[string]string{"poke": w.Engine.Now().String()} }))
	w.Advance(time.Second / 2)
}

// state sums up a VSphereVM and its VM.
func (w *world) state(name string) string {
	object, machine := "released", "no VM"
	if vm := find[infrav1.VSphereVM](w, name); vm != nil {
		switch provisioned := condition(vm.Status.Conditions, infrav1.VMProvisionedCondition); {
		case vm.Status.FailureReason != nil:
			object = "failed"
		case provisioned.Status == corev1.ConditionTrue:
			object = "ready"
		case provisioned.Reason == "":
			object = "silent"
		default:
			object = provisioned.Reason
		}
	}
	if vm := w.vm(name); vm.Name != "" {
		machine = map[bool]string{true: "on", false: "off"}[vm.PoweredOn]
	}
	return object + ", " + machine
}

func (w *world) stateAndClones(name string) string {
	return fmt.Sprintf("%s, %d clones", w.state(name), w.countTasks("CloneVM_Task", name))
}

func provisioningAfter(method string, effect callfault.Effect) func(*world, string) string {
	return func(w *world, name string) string {
		w.spoil(method, name, effect, 1)
		w.provision(name)
		return w.state(name)
	}
}

func deletionUnder(method string, effect callfault.Effect) func(*world, string) string {
	return func(w *world, name string) string {
		w.provision(name)
		w.spoil(method, name, effect, 0)
		return w.remove(name)
	}
}

func (w *world) remove(name string) string {
	w.delete(w.clone(name))
	w.Advance(5 * time.Second)
	return w.state(name)
}

func (w *world) destroyBehindItsBack(name string) {
	session := w.outsider()
	vm, err := session.FindVMByName(w.t.Context(), name)
	w.Must(err)
	w.Must(session.PowerOff(w.t.Context(), vm))
	w.Must(session.Destroy(w.t.Context(), vm))
}

func sessionTrials() map[string]trial {
	return map[string]trial{
		"session-check": {func(w *world, _ string) string {
			logins, checks := w.countCalls("Login"), w.countCalls("SessionIsActive")
			w.poke("first")
			w.VCenter.EndSessions()
			w.poke("first")
			return fmt.Sprintf("%d logins, %d checks", w.countCalls("Login")-logins, w.countCalls("SessionIsActive")-checks)
		}, map[string]string{
			"read-session": "1 logins, 0 checks", "session-is-active": "1 logins, 2 checks", "trust-cache": "0 logins, 0 checks", "always-log-in": "2 logins, 0 checks",
		}},
		"session-key": {func(w *world, name string) string {
			secret := &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"username": []byte("k8s@vsphere.local"), "password": []byte("wrong")}}
			w.create(secret)
			use := func(ref *infrav1.VSphereIdentityReference) string {
				w.Must(edit(w, "infra", func(c *infrav1.VSphereCluster) { c.Spec.IdentityRef = ref }))
				w.Advance(time.Second / 2)
				return string(condition(find[infrav1.VSphereCluster](w, "infra").Status.Conditions, infrav1.VCenterAvailableCondition).Status)
			}
			defer use(nil)
			return use(&infrav1.VSphereIdentityReference{Kind: infrav1.SecretKind, Name: name})
		}, map[string]string{"with-password": "False", "without-password": "True"}},
		"dropped-session": {func(w *world, _ string) string {
			soap, rest := w.countCalls("Logout"), w.countCalls("DELETE "+wire.SessionPath)
			w.spoil("POST "+wire.SessionPath+"?~action=get", "", callfault.Fail, 1)
			w.poke("first")
			return fmt.Sprintf("%d SOAP, %d REST", w.countCalls("Logout")-soap, w.countCalls("DELETE "+wire.SessionPath)-rest)
		}, map[string]string{"end-both": "1 SOAP, 1 REST", "end-soap": "1 SOAP, 0 REST", "abandon": "0 SOAP, 0 REST"}},
		"keep-alive": {func(w *world, _ string) string {
			blocked := func() int { return strings.Count(w.Engine.Goroutines(), "keepalive.(*handler).Stop") }
			ticks, announced, stuck := w.countCalls("CurrentTime"), w.Logged("performing session log out"), blocked()
			outage(w, netfault.Refuse, 6*time.Minute)
			return fmt.Sprint(w.countCalls("CurrentTime") > ticks, w.Logged("performing session log out") > announced, blocked() > stuck)
		}, map[string]string{"none": "false false false", "clear-cache": "true true true", "log-out": "true false true", "forget": "true false false"}},
		"thumbprint-edit": {func(w *world, _ string) string {
			return fmt.Sprint(edit(w, "first", func(vm *infrav1.VSphereVM) { vm.Spec.Thumbprint += "AB:" }) == nil)
		}, map[string]string{"allow": "true", "deny": "false"}},
	}
}

func provisioningTrials() map[string]trial {
	return map[string]trial{
		"finalizer-added": {func(w *world, name string) string {
			held := func(method, name string) int {
				w.Must(w.VCenter.AddCallFault(callfault.Spec{Method: method, Effect: callfault.Delay, Delay: time.Second, Times: 1}))
				w.addClone(name, image)
				w.Advance(time.Second / 2)
				defer w.Advance(time.Second)
				return len(find[infrav1.VSphereVM](w, name).Finalizers)
			}
			return fmt.Sprint(held("POST "+wire.SessionPath+"?~action=get", name), held("CloneVM_Task", name+"-2"))
		}, map[string]string{"before-session": "1 1", "before-clone": "0 1", "after-clone": "0 0"}},
		"look-before-clone": {func(w *world, name string) string {
			_, err := w.outsider().Create(w.t.Context(), vsphere.VMSpec{Name: name})
			w.Must(err)
			w.provision(name)
			w.settle()
			return w.stateAndClones(name)
		}, map[string]string{"uuid-and-name": "ready, on, 0 clones", "uuid": "TaskFailure, off, 3 clones", "trust-status": "ready, on, 1 clones"}},
		"clone-record": {func(w *world, name string) string {
			w.Must(w.VCenter.AddCallFault(callfault.Spec{Method: "CloneVM_Task", Target: name, Effect: callfault.Delay, Delay: time.Second, Times: 1}))
			w.spoil("CloneVM_Task", name, callfault.FailTask, 1)
			w.addClone(name, image)
			w.Advance(time.Second / 2)
			during := w.state(name)
			w.Advance(40 * time.Second)
			return during + "; " + w.state(name)
		}, map[string]string{
			"after-call": "silent, no VM; TaskFailure, no VM", "before-call": "Cloning, no VM; TaskFailure, no VM", "without-task": "silent, no VM; Cloning, off",
		}},
		"lookup-error": {func(w *world, name string) string {
			w.addClone(name, image)
			w.Advance(time.Second)
			w.spoil("FindByUuid", name, callfault.Fail, 1)
			w.Advance(45 * time.Second)
			return w.stateAndClones(name)
		}, map[string]string{
			"retry": "WaitingForIPAllocation, on, 1 clones", "swallow": "Cloning, off, 1 clones", "terminal": "failed, off, 1 clones", "missing": "Cloning, off, 2 clones",
		}},
		"clone-error": {provisioningAfter("CloneVM_Task", callfault.Fail),
			map[string]string{"retry": "ready, on", "swallow": "CloningFailed, no VM", "terminal": "failed, no VM"}},
		"power-on-error": {provisioningAfter("PowerOnVM_Task", callfault.Fail),
			map[string]string{"retry": "ready, on", "swallow": "PoweringOnFailed, off", "terminal": "failed, off"}},
		"missing-vm": {func(w *world, name string) string {
			w.provision(name)
			w.destroyBehindItsBack(name)
			w.poke(name)
			w.Advance(70 * time.Second)
			return w.stateAndClones(name)
		}, map[string]string{"retry": "NotFoundByBIOSUUID, no VM, 1 clones", "terminal": "failed, no VM, 1 clones", "clone-again": "TaskFailure, off, 3 clones"}},
		"powered-off-vm": {func(w *world, _ string) string {
			session := w.outsider()
			vm, err := session.FindVMByName(w.t.Context(), "first")
			w.Must(err)
			w.Must(session.PowerOff(w.t.Context(), vm))
			w.poke("first")
			return fmt.Sprint(w.vm("first").PoweredOn)
		}, map[string]string{"power-on": "true", "leave-off": "false"}},
		"address-wait": {func(w *world, name string) string {
			w.provision(name)
			return w.state(name)
		}, map[string]string{"requeue": "ready, on", "no-requeue": "WaitingForIPAllocation, on"}},
		"failed-task": {func(w *world, name string) string {
			w.spoil("PowerOnVM_Task", name, callfault.FailTask, 3)
			w.addClone(name, image)
			w.Advance(100 * time.Second)
			return fmt.Sprintf("%s, %d tries", w.state(name), w.countTasks("PowerOnVM_Task", name))
		}, map[string]string{
			"retry-later": "TaskFailure, off, 2 tries", "retry-at-once": "WaitingForIPAllocation, on, 4 tries",
			"no-requeue": "TaskFailure, off, 1 tries", "terminal": "failed, off, 1 tries",
		}},
		"unreadable-task": {func(w *world, name string) string {
			w.addClone(name, image)
			w.Advance(time.Second)
			w.Must(edit(w, name, func(vm *infrav1.VSphereVM) { vm.Status.TaskRef = "task-of-old" }))
			w.settle()
			return w.state(name)
		}, map[string]string{"forget": "ready, on", "wait": "Cloning, off"}},
	}
}

func deletionTrials() map[string]trial {
	return map[string]trial{
		"delete-during-clone": {func(w *world, name string) string {
			w.Must(w.VCenter.AddCallFault(callfault.Spec{Method: "CloneVM_Task", Effect: callfault.SlowTask, Delay: 2 * time.Minute, Times: 1}))
			w.addClone(name, image)
			w.Advance(10 * time.Second)
			w.remove(name)
			w.Advance(10 * time.Minute)
			return w.state(name)
		}, map[string]string{"wait": "released, no VM", "ignore": "released, off"}},
		"delete-missing-vm": {func(w *world, name string) string {
			w.provision(name)
			w.destroyBehindItsBack(name)
			return w.remove(name)
		}, map[string]string{"gone": "released, no VM", "retry": "DeletionFailed, no VM"}},
		"delete-lookup-error": {func(w *world, name string) string {
			w.addCloneOf(name+"-2", cloneSpec{Template: image, Folder: "absent"})
			return deletionUnder("FindByUuid", callfault.Fail)(w, name) + "; " + w.remove(name+"-2")
		}, map[string]string{
			"retry-unless-no-folder": "DeletionFailed, on; released, no VM", "retry": "DeletionFailed, on; DeletionFailed, no VM", "gone": "released, on; released, no VM",
		}},
		"destroy-error": {deletionUnder("Destroy_Task", callfault.Fail),
			map[string]string{"retry": "DeletionFailed, off", "swallow": "Deleting, off", "gone": "released, off"}},
		"finalizer-removed": {func(w *world, name string) string {
			return deletionUnder("Destroy_Task", callfault.FailTask)(w, name) + "; " + deletionUnder("PowerOffVM_Task", callfault.Fail)(w, name+"-2")
		}, map[string]string{
			"once-gone": "TaskFailure, off; DeletionFailed, on", "once-asked": "released, off; DeletionFailed, on", "first": "released, off; released, on",
		}},
		"delete-node": {func(w *world, name string) string {
			w.addClone(name+"-2", image)
			w.provision(name)
			w.Create(w.WorkloadClient, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name + "-2"}})
			w.remove(name)
			w.Workload.Link("capv", "").Set(netfault.Refuse)
			defer w.Workload.Link("capv", "").Set(netfault.Healthy)
			return fmt.Sprint(kube.Find[corev1.Node](w.WorkloadClient, "", name) != nil, "; ", w.remove(name+"-2"))
		}, map[string]string{"try-once": "false; released, no VM", "retry": "false; Deleting, no VM", "skip": "true; released, no VM"}},
		"cluster-deletion": {func(w *world, _ string) string {
			if infra := find[infrav1.VSphereCluster](w, "infra"); infra != nil {
				w.delete(infra)
			}
			w.Advance(time.Minute)
			return fmt.Sprint(find[infrav1.VSphereCluster](w, "infra") != nil)
		}, map[string]string{"after-machines": "true", "at-once": "false"}},
	}
}

func TestEveryChoiceHasItsOwnOutcome(t *testing.T) {
	if testing.Short() {
		t.Skip("it provisions some seventy VMs")
	}
	trials := sessionTrials()
	maps.Copy(trials, provisioningTrials())
	maps.Copy(trials, deletionTrials())
	for _, decision := range capv.Component().Decisions {
		t.Run(decision.Name, func(t *testing.T) {
			trial, ok := trials[decision.Name]
			if !ok {
				t.Fatal("it has no trial")
			}
			w, outcomes := newTKG(t, capv.Component().DefaultRelease()), map[string]bool{}
			for _, choice := range decision.Choices {
				w.choose(decision.Name, choice)
				outcome := trial.play(w, "vm-"+choice.Name)
				expect(t, choice.Name, outcome, trial.want[choice.Name])
				outcomes[outcome] = true
			}
			expect(t, "outcomes", len(outcomes), len(decision.Choices))
		})
	}
}

func TestEachReleaseLogsInItsOwnWords(t *testing.T) {
	older := []string{"found active cached", "logout session succeed", "waiting for ready state", "updated vm", "powering on", "task is a success"}
	newer := []string{"Created and cached", "Logout session succeed", "Waiting for VSphereVM to become ready", "Powering on VM", "failed to create vCenter session: failed to create client: Post"}
	for release, isNewer := range map[string]bool{"v1.8.10": false, "v1.9.4": true} {
		t.Run(release, func(t *testing.T) {
			w := newTKG(t, release)
			w.VCenter.EndSessionsOf("capv", wire.REST)
			w.poke("first")
			w.setLink("capv", netfault.Refuse)
			w.poke("first")
			for _, text := range slices.Concat(older, newer) {
				expect(t, text, w.Logged(text) > 0, slices.Contains(newer, text) == isNewer)
			}
		})
	}
}
