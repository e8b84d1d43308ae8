package moves

import "github.com/vrepro/vrepro/fixtures"

func vcenterFaults() []Family {
	return []Family{
		{"call-fault", 4, callFault},
		{"sessions", 2, sessions},
		{"account", 1, account},
		{"storage-and-host", 2, storageAndHost},
		{"rename-image", 2, renameImage},
	}
}

func callFault(*Board) (moves []Move) {
	for _, fault := range []struct{ choice, fields string }{
		{"tasks fail", `method: "*_Task", effect: fail-task`},
		{"tasks are refused", `method: "*_Task", effect: fail`},
		{"a task's reply is lost", `method: "*_Task", effect: lose-reply, times: 1`},
		{"reads fail", `method: "Retrieve*", effect: fail`},
		{"searches are empty", `method: "Find*", effect: empty`},
		{"calls are slow", `method: "*", effect: delay, delay: 20s`},
	} {
		moves = append(moves, transient(fault.choice, "callFault: {"+fault.fields+"}", "clearCallFaults: {}", "calls"))
	}
	return moves
}

// sessions are faults that end by themselves.
func sessions(*Board) []Move {
	return []Move{
		once("end", "endSessions: {}"),
		once("short restart", "restartVCenter: {downFor: 2m}"),
		once("long restart", "restartVCenter: {downFor: 12m}"),
	}
}

func account(b *Board) []Move {
	moves := []Move{transient("password", "changePassword: rotated", Step("changePassword: %s", b.world.VCenter().Password()), "account")}
	for _, privilege := range []string{"VirtualMachine.Interact.PowerOn", "VirtualMachine.Inventory.Delete", "Datastore.AllocateSpace"} {
		moves = append(moves, transient(privilege, Step("denyPrivilege: %s", privilege), Step("grantPrivilege: %s", privilege), "account"))
	}
	return moves
}

func storageAndHost(b *Board) []Move {
	host := b.world.VCenter().Inventory().Hosts[0].Name
	moves := []Move{transient("host", Step("host: {name: %s, state: disconnected}", host), Step("host: {name: %s, state: connected}", host), "host")}
	for _, state := range []string{"full", "inaccessible"} {
		moves = append(moves, transient(state, Step("datastore: {state: %s}", state), "datastore: {state: normal}", "datastore"))
	}
	return moves
}

func renameImage(b *Board) (moves []Move) {
	format := "libraryItem: {rename: %s, to: %s}"
	if b.flavour() == fixtures.TKG {
		format = "renameVM: {vm: %s, to: %s}"
	}
	for _, image := range b.images() {
		moves = append(moves, transient(image, Step(format, image, "misplaced"), Step(format, "misplaced", image), "image names"))
	}
	return moves
}
