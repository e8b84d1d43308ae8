package guest

// containerd is one guest's container runtime.
type containerd struct {
	guests *Guests
	uuid   string
}

func (c containerd) HasNetwork() bool { return c.guests.state.ByUUID[c.uuid].HasNetwork }

func (c containerd) ConfigureNetwork() {
	guest := c.guests.state.ByUUID[c.uuid]
	guest.HasNetwork = true
	c.guests.state.ByUUID[c.uuid] = guest
}

func (c containerd) Pull() bool {
	guest := c.guests.state.ByUUID[c.uuid]
	return !c.guests.state.faults.strike(&guest, NoPull)
}
