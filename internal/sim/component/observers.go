package component

import "slices"

// observe adds f to a list of observers, until it is cancelled.
func observe[F any](observers *[]*F, f F) (cancel func()) {
	*observers = append(*observers, &f)
	return func() { *observers = slices.DeleteFunc(*observers, func(other *F) bool { return other == &f }) }
}
