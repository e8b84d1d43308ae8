package controlplane

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

// recordExpiries reads each API server's certificate once, and so misses a renewal by hand.
func (p *pass) recordExpiries(ctx context.Context) error {
	if p.workload == nil || p.env.Chooses(certificateExpiry, "ignore") {
		return nil
	}
	for _, machine := range p.machines {
		config, expiry := objects.Config(p.env.Client, machine), p.workload.Endpoint.Expiries[machine.Status.NodeRef.Name]
		if config == nil || expiry.IsZero() || objects.Deleting(machine) || metav1.HasAnnotation(config.ObjectMeta, clusterv1.MachineCertificatesExpiryDateAnnotation) {
			continue
		}
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, clusterv1.MachineCertificatesExpiryDateAnnotation, expiry.UTC().Format(time.RFC3339))
		if err := p.env.Client.Save(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

// expiresSoon reports whether spec.rollout.before asks for the Machine's replacement, or else has the pass come back when it will.
func (p *pass) expiresSoon(machine *clusterv1.Machine) bool {
	days, expiry := p.plane.Spec.Rollout.Before.CertificatesExpiryDays, machine.Status.CertificatesExpiryDate
	if days == 0 || expiry.IsZero() || p.env.Chooses(certificateExpiry, "ignore") {
		return false
	}
	left := expiry.Sub(p.env.Now()) - time.Duration(days)*24*time.Hour
	p.untilExpiry = status.Sooner(p.untilExpiry, left)
	return left <= 0
}
