package machine

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
)

// observeCertificates copies the expiry from the Machine's own annotation, or else from its KubeadmConfig's.
func (p *pass) observeCertificates() error {
	if !util.IsControlPlaneMachine(p.machine) || p.env.Before("v1.3.0") {
		return nil
	}
	text, found := p.machine.Annotations[clusterv1.MachineCertificatesExpiryDateAnnotation]
	if !found && p.config != nil {
		text, found = p.config.Annotations[clusterv1.MachineCertificatesExpiryDateAnnotation]
	}
	expiry, err := time.Parse(time.RFC3339, text)
	if found && err != nil {
		return fmt.Errorf("failed to reconcile certificates expiry: failed to parse expiry date from annotation: %w", err)
	}
	p.machine.Status.CertificatesExpiryDate = metav1.NewTime(expiry)
	return nil
}
