package kube

import (
	"maps"
	"slices"

	"github.com/vrepro/vrepro/internal/sim/netfault"
)

// SetOutage takes every link down with an error, whatever its own condition is. With nil, each has its own again.
func (m *Mirror) SetOutage(outage error) {
	begins := m.outage == nil
	m.outage = outage
	for _, name := range slices.Sorted(maps.Keys(m.links)) {
		l := m.links[name]
		if begins {
			l.afterOutage = l.Condition()
		}
		// Set would end the faults of single controllers.
		selective := maps.Clone(l.conditions)
		delete(selective, "")
		l.Set(l.afterOutage)
		maps.Copy(l.conditions, selective)
	}
}

// unlessOut puts a condition off until an outage is over.
func (l *Link) unlessOut(condition netfault.Condition) netfault.Condition {
	if l.view.outage == nil {
		return condition
	}
	l.afterOutage = condition
	return netfault.Refuse
}
