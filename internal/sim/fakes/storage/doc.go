// Package storage holds the controllers that bind, provision and attach volumes. Each subpackage says what it
// models and what it leaves out.
//
// # Releases of the controller manager
//
// [Decisions] says how they differ.
// v1.9.1-67825 was never released: it is v1.9.1 with upstream's pull request 67825 alone. The real v1.34.3 has no
// in-tree provider. Here it keeps that of v1.11.5, and adds the shutdown taint.
package storage
