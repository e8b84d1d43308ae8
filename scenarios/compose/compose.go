// Package compose builds scenario files from Go values, for `vrepro explore` and `vrepro scaffold`. It is not a stable API.
package compose

import (
	"github.com/vrepro/vrepro/scenarios/internal/document"
	"github.com/vrepro/vrepro/scenarios/internal/steps"
)

// The parts of a file.
type (
	Document    = document.Document
	Story       = document.Story
	Scaffolding = document.Scaffolding
	Site        = document.Site
	Arm         = steps.Arm
	Step        = steps.Step
	Action      = steps.Action
)

// The actions that those commands build, and their parts. docs/steps.md describes them.
type (
	Advance            = steps.Advance
	Expect             = steps.Expect
	Remember           = steps.Remember
	Patch              = steps.Patch
	Delete             = steps.Delete
	Cordon             = steps.Cordon
	Uncordon           = steps.Uncordon
	Scale              = steps.Scale
	Upgrade            = steps.Upgrade
	Provision          = steps.Provision
	Restart            = steps.Restart
	Release            = steps.Release
	Hold               = steps.Hold
	Resume             = steps.Resume
	Crash              = steps.Crash
	Link               = steps.Link
	CacheLag           = steps.CacheLag
	PauseReconcile     = steps.PauseReconcile
	WebhookCertificate = steps.WebhookCertificate
	CallFault          = steps.CallFault
	ClearCallFaults    = steps.ClearCallFaults
	ChangePassword     = steps.ChangePassword
	DenyPrivilege      = steps.DenyPrivilege
	GrantPrivilege     = steps.GrantPrivilege
	EndSessions        = steps.EndSessions
	RestartVCenter     = steps.RestartVCenter
	PowerOn            = steps.PowerOn
	PowerOff           = steps.PowerOff
	ResetVM            = steps.ResetVM
	DestroyVM          = steps.DestroyVM
	RenameVM           = steps.RenameVM
	Snapshot           = steps.Snapshot
	Template           = steps.Template
	LibraryItem        = steps.LibraryItem
	Host               = steps.Host
	Datastore          = steps.Datastore
	Guest              = steps.Guest
	Duration           = steps.Duration
	NodeName           = steps.NodeName
	Selection          = steps.Selection
	Target             = steps.Target
	Attempt            = steps.Attempt
	Write              = steps.Write
)

// The kinds of arm that those commands build.
const (
	Control      = steps.Control
	Reproduce    = steps.Reproduce
	FixedRelease = steps.FixedRelease
)

// Version is the formatVersion to write.
const Version = document.Version

// FindHeader begins a file whose faults were placed by chance, and so may miss.
const FindHeader = document.FindHeader
