package format

// GuestSteps act inside nodes.
type GuestSteps struct {
}

func (v *validator) guestStep(path string, s GuestSteps) {
}
