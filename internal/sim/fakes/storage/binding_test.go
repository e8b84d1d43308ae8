package storage_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

func newVolume(name, class, capacity string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: size(capacity), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
		},
	}
}

func TestClaimsTakeTheirOwnVolumeOrTheSmallestThatFits(t *testing.T) {
	c := newCluster(t, fixtures.TKG, "v1.34.3", inventory.Inventory{})
	reserved := newVolume("reserved", className, "2Gi")
	reserved.Spec.ClaimRef = &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: "owner"}
	c.add(reserved, newVolume("big", className, "9Gi"), newVolume("medium", className, "3Gi"),
		newVolume("small", className, "1Gi"), newVolume("other", "other", "2Gi"))

	for _, want := range []struct{ claim, volume string }{{"first", "medium"}, {"owner", "reserved"}, {"second", "big"}, {"third", ""}} {
		c.add(newClaim(want.claim))
		claim := c.claim(want.claim)
		if claim.Spec.VolumeName != want.volume || (claim.Status.Phase == corev1.ClaimBound) != (want.volume != "") {
			t.Errorf("claim %s is %s with volume %q, want %q", want.claim, claim.Status.Phase, claim.Spec.VolumeName, want.volume)
		}
	}
	c.add(newVolume("late", className, "2Gi"))
	if got := c.claim("third").Spec.VolumeName; got != "late" {
		t.Errorf("the waiting claim got volume %q, want late", got)
	}
}

func TestClaimsAndVolumesAreKeptWhileInUse(t *testing.T) {
	c := newCluster(t, fixtures.TKG, "v1.34.3", inventory.Inventory{})
	c.add(newVolume("kept", className, "2Gi"), newClaim("data"), podOn("a", "data"))
	c.remove(c.claim("data"))
	if c.claim("data") == nil {
		t.Fatal("the claim went before its pod")
	}
	c.Advance(time.Hour)
	c.remove(podOn("a"))
	c.add(newClaim("data"))
	if status := c.volume("kept").Status; status.Phase != corev1.VolumeReleased || !status.LastPhaseTransitionTime.Time.Equal(c.Engine.Now()) {
		t.Errorf("the old claim's volume has status %+v, want Released just now", status)
	}

	c.add(newVolume("next", className, "2Gi"))
	c.remove(c.volume("next"))
	if c.volume("next") == nil {
		t.Fatal("the volume went before its claim")
	}
	c.remove(c.claim("data"))
	if c.volume("next") != nil {
		t.Error("the deleted volume outlived its claim")
	}
}
