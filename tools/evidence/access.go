package evidence

import (
	"crypto/x509"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// Access says how to reach a live site. Any part may be absent.
type Access struct {
	// Management is the management cluster or Supervisor.
	Management *rest.Config
	// Namespace, if set, confines its Cluster API and provider objects to one namespace. Controllers are found wherever they run.
	Namespace string
	Workloads []WorkloadAccess
	VCenter   *VCenterAccess
	// Now, if set, takes the place of the clock.
	Now time.Time
}

// WorkloadAccess reaches one workload cluster.
type WorkloadAccess struct {
	// Cluster is the "namespace/name" of its Cluster object, or any name if it has none. If it is empty, the
	// cluster is recognised by its Nodes.
	Cluster string
	Config  *rest.Config
}

// VCenterAccess reaches a vCenter.
type VCenterAccess struct {
	// URL includes the user name and password.
	URL *url.URL
	// RootCAs verify vCenter's certificate. Nil means the system's.
	RootCAs *x509.CertPool
	// Insecure skips that verification.
	Insecure bool
	// Timeout bounds the wait for each answer. With zero, only the login and the inventory as a whole are bounded.
	Timeout time.Duration
}
