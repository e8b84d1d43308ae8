package format

// AccessSteps change how vCenter admits clients and answers their calls.
type AccessSteps struct {
	// EndSessions logs every client out of vCenter.
	EndSessions *struct{} `json:"endSessions,omitempty"`
}

func (v *validator) accessStep(path string, s AccessSteps) {
}
