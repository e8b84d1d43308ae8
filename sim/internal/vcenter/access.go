package vcenter

// access is who may call, and what happens to their calls. The backend's lock guards it.
type access struct {
	sessionLimit int
	callFaults   []*plannedFault
	// serving is the SOAP call that vcsim is working on.
	serving *request
}

func (b *backend) startAccess() { b.access = access{} }
