package kube

import "strings"

// Share says that outsiders write at the same time as the mirror's clients. A client is then credited only with
// changes to what it has addressed, and not with all that arrive while it waits.
func (m *Mirror) Share() {
	m.shared = true
	m.replayer.cursor.Stop()
}

// isOutsiders reports whether a change that arrived during a client's write is somebody else's.
func (m *Mirror) isOutsiders(change Change) bool {
	if !m.shared || m.actor == "" {
		return false
	}
	record := change.Latest()
	mapping, err := m.plane.Mapper.RESTMapping(record.Kind().GroupKind(), record.Kind().Version)
	if err != nil {
		return true
	}
	collection := "/" + mapping.Resource.Resource
	return !strings.HasSuffix(m.addressed, collection) && !strings.Contains(m.addressed+"/", collection+"/"+record.Object.GetName()+"/")
}
