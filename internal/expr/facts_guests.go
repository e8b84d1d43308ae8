package expr

func guestFacts() map[string]fact { return nil }
