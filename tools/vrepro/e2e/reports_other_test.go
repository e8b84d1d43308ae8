//go:build !linux

package e2e

import "testing"

// On Linux these share the labs of TestDetectAndFixOnTheLab.
func TestPublishedReports(t *testing.T) {
	for name, follow := range publishedReports() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			follow(t, up(t, name))
		})
	}
}
