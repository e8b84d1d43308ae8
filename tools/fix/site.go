package fix

import (
	"context"
	"time"

	"github.com/vrepro/vrepro/tools/evidence"
)

// Site is where a plan is applied.
type Site struct {
	Access evidence.Access
	// Now is the site's present time. The default is time.Now.
	Now func() time.Time
	// Wait lets the site's time pass until ready reports true, for at most timeout, and reports whether it did.
	// The default polls in real time.
	Wait func(ctx context.Context, timeout time.Duration, ready func(context.Context) (bool, error)) (bool, error)
	// Backup stores an object's manifest before a step changes it. A plan that needs it fails without it.
	Backup func(name string, content []byte) error
	// BeforeStep, if set, is told of each step. An error stops the plan there.
	BeforeStep func(index int, description string) error
}

// Options are the choices that a fix leaves to the user.
type Options struct {
	// Cluster is the "namespace/name" to repair, when several are affected.
	Cluster string `json:"cluster,omitempty"`
	// KeepLabel is the key of the one label that a node pool keeps.
	KeepLabel string `json:"keepLabel,omitempty"`
	// RenameFrom is the present name of a library item that should get its old name back.
	RenameFrom string `json:"renameFrom,omitempty"`
	// ImportFrom is an OVF or OVA file from which to restore a library item.
	ImportFrom string `json:"importFrom,omitempty"`
}
