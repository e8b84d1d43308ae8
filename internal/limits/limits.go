// Package limits bounds what a scenario may ask for. Each limit is far past what a laptop can run, and is there so
// that a slip of the finger is refused at once.
package limits

// The first four count over a whole world.
const (
	Clusters = 50
	Nodes    = 5000
	Pods     = 20_000
	Volumes  = 20_000

	FileBytes   = 1 << 20
	Arms        = 1000
	StepsPerArm = 10_000
)
