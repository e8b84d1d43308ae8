// Package vcenter runs govmomi's vcsim (v0.56.2) in process, behind one TLS listener, a [Link], for each client.
//
// A call passes its link, then package access (accounts, privileges and sessions), then package callfault, and is
// carried out by package inventory. Package wire reads the requests and writes the answers.
//
// # What it models
//
// SOAP, REST sessions and local content libraries are vcsim's. Calls are served one at a time. A call is answered
// after its tasks have finished and after OnCall, OnTask and OnVM have run, in that order, so a client sees a
// running task only under a [callfault.SlowTask]. On top of vcsim come:
//
//   - A root disk and a NIC in every VM that the world makes. A guest's address is reported as its [inventory.ReportedAddress],
//     with its host name. That both go when VMware Tools stop is inferred.
//   - Disk locks. A running VM holds every disk that it lists. A held disk cannot be deleted, moved, hot-added or
//     opened by another VM's power-on.
//   - Destroying a VM deletes the disks that it lists, except those that a running VM holds and first-class
//     disks with keepAfterDeleteVm.
//   - First-class disks that attach as devices. As with CNS, one name gives one disk, and one that any VM lists can
//     be neither attached by its ID nor deleted.
//   - On request, an early CNS, which unregisters a volume before it finds that a VM has the disk.
//   - Snapshots that pin the dependent disks which the VM had when they were taken.
//   - Hosts that are disconnected, have failed or are in maintenance, and datastores that are full, inaccessible or
//     in maintenance. Entering maintenance moves a host's VMs as DRS would. Guests outlast all but a failed host.
//   - Mounts. A VM is placed, moved, failed over and given a disk only where its host mounts every datastore that it uses.
//   - Storage vMotion, which renames each disk that it moves into the VM's folder. A first-class disk keeps its ID, as
//     from vSphere 7.0 Update 3.
//   - extraConfig. The flag diskUuidEnabled is the key [inventory.DiskUUIDKey], and takes effect at a power-on.
//   - Sessions that expire after 30 idle minutes of virtual time, and a limit on their number for each API.
//   - Two accounts. Outsiders are the administrator. Components have the service account, whose password can change
//     and which can be locked. Limits, denied privileges, restarts and an expired certificate touch components only.
//   - Privileges, checked from a table of methods before a call starts its task.
//   - Folders, resource pools and networks that can be renamed and removed. A network behaves as a distributed port
//     group does, and only an empty folder can be removed.
//   - A [callfault.Spec] for any method. One that answers NotAuthenticated or 401 ends the session.
//   - Tasks that fail after they start, and fault messages that a person can read.
//   - A task history that survives a rebuild. Read it with a task history collector (the last 1000 tasks) or from
//     the task manager's recentTask (the last 200).
//
// # Links
//
// A link keeps its port under every condition, so that each request is recorded. Refuse therefore reads the request
// and closes the connection, and Reset reads it and sends a TCP reset: a client sees "EOF" or "connection reset by
// peer", never "connection refused". A dropped GET or HEAD sees "unexpected EOF" under both.
//
// A request under Hang is recorded when it arrives. If the condition changes while its caller still waits, it is
// treated as a new request and recorded again.
//
// # What it leaves out
//
// Tasks' usual durations, the locks of a running task, permissions on single objects, token and certificate logins, datastore access over HTTP, deployment
// from a library, library imports by URL, CNS's own API, datastore clusters, multi-writer disks, delta files and
// reverting to a snapshot. VM names and BIOS UUIDs must be unique. Events, snapshots and session records carry wall
// time, and WaitForUpdates waits in real time, unless its caller is on the world's clock.
// An inaccessible VM still shows its configuration.
// Only what an [inventory.Inventory] holds survives a rebuild: sizes, folders, pools, networks and the files of library items do not.
//
// # What is inferred
//
// vSphere is closed source. The failed power-on follows a fault captured from a real vCenter. The faults for
// hot-adding, moving and deleting a held disk, and the 503 beyond the session limit, are inferred from reports,
// as is a locked account's answer, which is that to a wrong password. The table of privileges and the usual texts of
// faults have not been compared with a real vCenter. Nor have the faults under outages of hosts and datastores, that
// for a datastore which is not mounted, or that an inaccessible VM is not found by its UUID.
// The message for a pinned disk, and what CNS unregisters, are from maintainers' reports.
package vcenter
