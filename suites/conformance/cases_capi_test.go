//go:build conformance

package conformance_test

func capiComparisons() []*comparison {
	return []*comparison{}
}
