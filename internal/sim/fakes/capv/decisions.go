package capv

import (
	"slices"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// decisions all belong to govmomi mode.
func decisions() []component.Decision {
	return slices.Concat(sessionDecisions(), provisioningDecisions(), taskDecisions(), deletionDecisions())
}

// sessionDecisions list releases one by one. Fixes were ported back, so a later release may lack what an earlier one has.
func sessionDecisions() []component.Decision {
	return []component.Decision{
		{Name: "keep-alive", Doc: "Does it keep its sessions alive, and what does it do when that call fails?", Choices: []component.Choice{
			{Name: "none", Doc: "It sends no keep-alives."},
			{Name: "clear-cache", Doc: "From inside the keep-alive it logs out of the cached session, which never returns.",
				In: []string{"v1.5.3", "v1.6.0", "v1.7.0"}},
			{Name: "log-out", Doc: "From inside the keep-alive it logs out of that one's own session, which never returns.",
				In: []string{"v1.7.5", "v1.8.5", "v1.9.0"}},
			{Name: "forget", Doc: "It drops the session from its cache.", Before: "v1.10.1"},
		}},
		{Name: "session-check", Doc: "How does a reconcile tell whether it must log in again?", Choices: []component.Choice{
			{Name: "read-session", Doc: "It reads the cached session from vCenter."},
			{Name: "session-is-active", Doc: "It calls SessionIsActive, and so logs in every time if it lacks Sessions.ValidateSession.", Before: "v1.9.0"},
			{Name: "trust-cache", Doc: "It does not ask, and goes on using a session that has ended."},
			{Name: "always-log-in", Doc: "It does not ask, and logs in at every reconcile."},
		}},
		{Name: "session-key", Doc: "Does a new password get a new session?", Choices: []component.Choice{
			{Name: "with-password", Doc: "It logs in with the new password at once."},
			{Name: "without-password", Doc: "It uses the old session for as long as that lives.",
				In: []string{"v1.5.3", "v1.5.6", "v1.6.0", "v1.7.0", "v1.7.1"}},
		}},
		{Name: "dropped-session", Doc: "What does it log out of when it gives up a session?", Choices: []component.Choice{
			{Name: "end-both", Doc: "It ends the SOAP and the REST session, and the SOAP one if the REST login fails."},
			{Name: "end-soap", Doc: "It leaks the REST session, and the SOAP one if the REST login fails.", Before: "v1.7.5", In: []string{"v1.8.0"}},
			{Name: "abandon", Doc: "It leaks both."},
		}},
		{Name: "thumbprint-edit", Doc: "May a VSphereVM's thumbprint change?", Choices: []component.Choice{
			{Name: "allow", Doc: "Its webhook lets it."},
			{Name: "deny", Doc: "Its webhook refuses.", Before: "v1.7.0"},
		}},
	}
}

func provisioningDecisions() []component.Decision {
	return []component.Decision{
		{Name: "finalizer-added", Doc: "When is a VSphereVM's finalizer saved?", Choices: []component.Choice{
			{Name: "before-session", Doc: "Before it has a session, so that an outage holds up the deletion of a VSphereVM with no VM."},
			{Name: "before-clone", Doc: "Once it has a session, and before it clones.", Before: "v1.13.0"},
			{Name: "after-clone", Doc: "At the end of the reconcile that clones, so that a deletion meanwhile leaves the VM behind."},
		}},
		{Name: "look-before-clone", Doc: "How does it look for a VM whose BIOS UUID it does not know yet?", Choices: []component.Choice{
			{Name: "uuid-and-name", Doc: "By instance UUID, and then it adopts any VM of that name in the folder."},
			{Name: "uuid", Doc: "By instance UUID alone, so that a namesake fails every clone."},
			{Name: "trust-status", Doc: "Only if its status records a clone, so that a lost reply or a stale read starts a second."},
		}},
		{Name: "clone-record", Doc: "When does it save that it has begun a clone?", Choices: []component.Choice{
			{Name: "after-call", Doc: "After the call, with the task's reference."},
			{Name: "before-call", Doc: "In a write of its own before the call. The task's reference follows."},
			{Name: "without-task", Doc: "After the call, but without the reference, so that it never learns that the task failed."},
		}},
		errorDecision("lookup-error", "What does it make of an error while it looks for a VM that should exist?",
			component.Choice{Name: "missing", Doc: "It takes the VM for missing."}),
		errorDecision("clone-error", "What does it make of a clone that it cannot start?"),
		errorDecision("power-on-error", "What does it make of a power-on call that fails?"),
		{Name: "missing-vm", Doc: "What does it do when vCenter does not find a VM by its BIOS UUID?", Choices: []component.Choice{
			{Name: "retry", Doc: "It reports NotFoundByBIOSUUID, and looks again with back-off."},
			{Name: "terminal", Doc: "It sets status.failureReason, and stops.", Before: "v1.8.0"},
			{Name: "clone-again", Doc: "It clones another, which has a new BIOS UUID and so is not found either."},
		}},
		{Name: "powered-off-vm", Doc: "What does it do with a VM that has been ready, and is off?", Choices: []component.Choice{
			{Name: "power-on", Doc: "It powers it on."},
			{Name: "leave-off", Doc: "Nothing."},
		}},
		{Name: "address-wait", Doc: "Does it come back to a VM that has no address yet?", Choices: []component.Choice{
			{Name: "requeue", Doc: "It looks every 15 seconds."},
			{Name: "no-requeue", Doc: "Only at the ten-minute resync."},
		}},
	}
}

// errorDecision has the choices that vmPass.judge carries out.
func errorDecision(name, question string, more ...component.Choice) component.Decision {
	return component.Decision{Name: name, Doc: question, Choices: append([]component.Choice{
		{Name: "retry", Doc: "It logs the error, and tries again with back-off."},
		{Name: "swallow", Doc: "It logs nothing, and tries again only at the ten-minute resync."},
		{Name: "terminal", Doc: "It sets status.failureReason, and stops."},
	}, more...)}
}

func taskDecisions() []component.Decision {
	return []component.Decision{
		{Name: "failed-task", Doc: "What does it do when one of vCenter's tasks fails?", Choices: []component.Choice{
			{Name: "retry-later", Doc: "It reports TaskFailure, and tries again after a minute."},
			{Name: "retry-at-once", Doc: "It reports TaskFailure, and tries again every second."},
			{Name: "no-requeue", Doc: "It reports TaskFailure, and tries again only at the ten-minute resync."},
			{Name: "terminal", Doc: "It sets status.failureReason, and stops. A deletion is tried again after a minute."},
		}},
		{Name: "unreadable-task", Doc: "What does it do when it cannot read the task in a VSphereVM's status?", Choices: []component.Choice{
			{Name: "forget", Doc: "It drops the reference, and goes by the VM."},
			{Name: "wait", Doc: "It takes the task for one that still runs."},
		}},
	}
}

func deletionDecisions() []component.Decision {
	const gone, retry = "It takes the VM for gone, and lets the VSphereVM go.", "It reports DeletionFailed, and tries again with back-off."
	return []component.Decision{
		{Name: "delete-during-clone", Doc: "What does a deletion do about a clone that still runs?", Choices: []component.Choice{
			{Name: "wait", Doc: "It waits for the task."},
			{Name: "ignore", Doc: "Nothing, so that it finds no VM, and the clone leaves one behind."},
		}},
		{Name: "delete-missing-vm", Doc: "What does a deletion make of a VM that was gone before it began?", Choices: []component.Choice{
			{Name: "gone", Doc: "It lets the VSphereVM go."},
			{Name: "retry", Doc: retry},
		}},
		{Name: "delete-lookup-error", Doc: "What does a deletion make of an error while it looks for the VM?", Choices: []component.Choice{
			{Name: "retry-unless-no-folder", Doc: "A missing folder means that the VM is gone. After any other error it tries again with back-off."},
			{Name: "retry", Doc: "It tries again with back-off, even if the folder is missing."},
			{Name: "gone", Doc: gone},
		}},
		{Name: "destroy-error", Doc: "What does it make of a power-off or destroy call that fails?", Choices: []component.Choice{
			{Name: "retry", Doc: retry},
			{Name: "swallow", Doc: "It reports nothing, and tries again only at the ten-minute resync."},
			{Name: "gone", Doc: gone},
		}},
		{Name: "finalizer-removed", Doc: "When does it let a deleted VSphereVM go?", Choices: []component.Choice{
			{Name: "once-gone", Doc: "Once vCenter no longer finds the VM."},
			{Name: "once-asked", Doc: "Once the destroy task has started, so that a task that fails leaves the VM behind."},
			{Name: "first", Doc: "Before it calls vCenter, so that any failure or a crash leaves the VM behind."},
		}},
		{Name: "delete-node", Doc: "Does it delete the Node of a VM that is gone?", Choices: []component.Choice{
			{Name: "try-once", Doc: "It tries once."},
			{Name: "retry", Doc: "It keeps the VSphereVM until it has, and so for as long as the workload cluster is unreachable."},
			{Name: "skip", Doc: "It leaves that to others."},
		}},
		{Name: "cluster-deletion", Doc: "When does it let a deleted VSphereCluster and its Secret go?", Choices: []component.Choice{
			{Name: "after-machines", Doc: "Once the cluster has no VSphereMachine."},
			{Name: "at-once", Doc: "At once, which leaves its VMs to be deleted with the manager's own account."},
		}},
	}
}
