// Package e2e tests the vrepro binary as people use it: from a shell, with the real kubectl.
package e2e
