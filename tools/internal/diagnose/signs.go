package diagnose

import "github.com/vrepro/vrepro/tools/internal/pasted"

// sign is something that a log line or describe output shows.
type sign int

const (
	signKeepAliveFailed sign = iota
	signLogout
	// signVMAwaited and signVMUpdated come from CAPV's VSphereMachine controller, which needs no session.
	signVMAwaited
	signVMUpdated
	// signVMWork means that a VSphereVM was just made, or that CAPV is getting somewhere with one.
	signVMWork
	// signOtherCause is another reason why a Machine gets no VM, no Node or no end.
	signOtherCause

	signImageDenied
	signImageMissing
	signDetachAwaited

	signRotation
	signUpdatingAgain
	signPhaseEvent

	signMountConflict
	signMounts
	signMachineadm
	signNodeAwaited

	signDetachWithoutVM
	signDetachSkipped
	signDiskLocked
	signVMGone
)

func signPatterns() map[sign][]pasted.Pattern {
	return map[sign][]pasted.Pattern{
		signKeepAliveFailed: {{"failed to keep alive"}},
		signLogout:          {{"performing session log out"}},
		signVMAwaited:       {{"waiting for ready state"}},
		signVMUpdated:       {{"updated vm"}},
		signVMWork: {
			{"created vm"}, {"vspherevm-controller"}, {"controller=vspherevm"}, {"controller:vspherevm"}, {"starting clone process"},
			{"VM state is not reconciled"}, {"VSphereVM is ready"}, {"Reason: Cloning"}, {"Reason: PoweringOn"},
			{"WaitingForIPAllocation"}, {"WaitingForStaticIPAllocation"},
		},
		signOtherCause: {
			{"Reconciler error"}, {"thumbprint does not match"}, {"VCenterUnreachable"}, {"x509: certificate"},
			{"incorrect user name or password"}, {"InvalidLogin"},
			{"unable to create tags manager"}, {"session count is limited"}, {"error checking if session is active"},
			{"Unable to find VM by BIOS UUID"}, {"Error state detected"}, {"unable to find template"}, {"CloningFailed"},
			{"PoweringOnFailed"}, {"Insufficient resources"}, {"failed calling webhook"},
			{"Reconciliation is paused"}, {"cluster that is paused"}, {"Paused: true"}, {"Status: True Type: Paused"},
			{"node.cloudprovider.kubernetes.io/uninitialized"}, {"providerID is empty"},
		},

		signImageDenied:   {{imageDenial, "not found"}},
		signImageMissing:  {{"Failed to get VirtualMachineImage", "not found"}, {"Reason: VirtualMachineImageNotFound"}},
		signDetachAwaited: {{"Waiting for node volumes to be detached"}, {"WaitingForVolumeDetach"}, {"Time out to update VirtualMachines"}},

		signRotation:      {{rotationPrefix}},
		signUpdatingAgain: {{"changes from running phase to updating phase"}},
		signPhaseEvent:    {{"PhaseChanged"}},

		signMountConflict: {
			{"unit with key", ".mount could not be enabled"},
			{"/run/systemd/generator/", ".mount is transient or generated", "scripts_user"},
		},
		signMounts:      {{"Mounts: /dev/"}, {"Mounts: LABEL="}, {"mounts: - - /dev/"}, {"mounts: - - LABEL="}},
		signMachineadm:  {{"Pre Kubeadm Commands:", "machineadm"}},
		signNodeAwaited: {{"Waiting for a Node with spec.providerID"}, {"to report spec.providerID"}, {"Reason: NodeStartupTimeout"}},

		signDetachWithoutVM: {
			{"Error detaching volume", ".vmdk", "No VM found"},
			{"Error checking if volume", ".vmdk", "No VM found"},
			{"DetachVolume.Detach failed", "vsphere-volume", "No VM found"},
		},
		signDetachSkipped: {{"does not exist, disk", "is already detached from node"}},
		signDiskLocked:    {{"Failed to lock the file"}, {"Unable to access file", "since it is locked"}},
		signVMGone:        {{"Unable to find VM by BIOS UUID"}, {"has already been deleted or has not been completely created"}, {".vmdk was not found"}},
	}
}
