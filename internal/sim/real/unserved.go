package real

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/vrepro/vrepro/internal/binaries"
)

// modulePath leaves out a major version.
var modulePath = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+?)(?:/v\d+)?"?(?:\s|$)`)

// unserved says what a world lacks for the upstream programs that cannot work in one, by module.
func unserved() map[string]string {
	return map[string]string{
		"github.com/vmware-tanzu/vm-operator": "VM classes and images in namespaces, an API version after v1alpha1, availability zones, " +
			"and vCenter's storage policies (PBM) and deployment from a content library",
		"sigs.k8s.io/vsphere-csi-driver": "vCenter's volume API (CNS), a vCenter of version 6.7.3 or later, and sidecars that call the driver over gRPC",
	}
}

// checkServed spares the user a build of some minutes that could only fail.
func checkServed(checkout binaries.Checkout) error {
	manifest, err := os.ReadFile(filepath.Join(checkout.Root, "go.mod"))
	if err != nil {
		return err
	}
	if found := modulePath.FindSubmatch(manifest); found != nil {
		if lacking := unserved()[string(found[1])]; lacking != "" {
			return fmt.Errorf("%s cannot work in a world, which lacks %s. To start it all the same, give a descriptor: see docs/real-providers.md", found[1], lacking)
		}
	}
	return nil
}
