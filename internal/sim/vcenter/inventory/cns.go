package inventory

import "github.com/vmware/govmomi/vim25/types"

// cnsRegistry knows which first-class disks are no longer volumes. It does not survive a rebuild.
type cnsRegistry struct {
	unregistersFirst bool
	unregistered     []types.ID
}

// UnregisterBeforeDeleting says whether a volume whose disk cannot be deleted is unregistered all the same.
func (b *Backend) UnregisterBeforeDeleting(does bool) { b.cns.unregistersFirst = does }
