package machine

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/vrepro/vrepro/internal/sim/fakes/capi/objects"
	"github.com/vrepro/vrepro/internal/sim/fakes/capi/status"
)

const legacyVolumeWait = "Waiting for node volumes to be detached"

// awaitVolumes holds the deletion while volumes are attached to the Node.
func (p *pass) awaitVolumes(context.Context) (string, error) {
	began := &p.machine.Status.Deletion.WaitForNodeVolumeDetachStartTime
	if !p.mayAwaitVolumes(began) {
		return "", nil
	}
	var attached []string
	if p.node != nil && (p.env.Chooses("unreachable-node-volumes", "wait") || !unreachable(p.node)) {
		attached = p.attachedVolumes()
	}
	if len(attached) == 0 {
		p.mark.LegacyTrue(clusterv1.VolumeDetachSucceededV1Beta1Condition)
		return "", nil
	}
	p.mark.LegacyFalse(clusterv1.VolumeDetachSucceededV1Beta1Condition, clusterv1.WaitingForVolumeDetachV1Beta1Reason, clusterv1.ConditionSeverityInfo, legacyVolumeWait)
	line := "Waiting for Node volumes to be detached"
	message := fmt.Sprintf("%s (started at %s)\n%s", line, began.UTC().Format(time.RFC3339), status.Bullets(attached))
	if p.env.Before("v1.9.0") {
		line = legacyVolumeWait
	}
	p.log.Info(line, "Node", p.node.Name)
	p.requeueIn(nodeRetry)
	return message, nil
}

func (p *pass) mayAwaitVolumes(began *metav1.Time) bool {
	switch {
	case p.env.Chooses("volume-wait", "none"):
		return false
	case p.env.Chooses("volume-wait", "within-drain"):
		return p.mayDrain() && p.mayWaitOnNode(clusterv1.ExcludeNodeDrainingAnnotation, began, 0)
	}
	return p.mayWaitOnNode(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, began, status.Seconds(p.machine.Spec.Deletion.NodeVolumeDetachTimeoutSeconds))
}

// attachedVolumes describes what the Node's status or a VolumeAttachment shows as attached.
func (p *pass) attachedVolumes() (lines []string) {
	inStatus, withAttachment := sets.New[string](), sets.New[string]()
	for _, volume := range p.node.Status.VolumesAttached {
		inStatus.Insert(string(volume.Name))
	}
	for _, attachment := range objects.Select(p.workload, "", func(a *storagev1.VolumeAttachment) bool { return a.Spec.NodeName == p.node.Name && a.Status.Attached }) {
		withAttachment.Insert(ptr.Deref(attachment.Spec.Source.PersistentVolumeName, attachment.Name))
	}
	claims, unclaimed := sets.New[string](), sets.New[string]()
	for _, volume := range objects.Select(p.workload, "", func(v *corev1.PersistentVolume) bool {
		return inStatus.Has(nameOnNode(v)) || withAttachment.Has(v.Name)
	}) {
		inStatus.Delete(nameOnNode(volume))
		withAttachment.Delete(volume.Name)
		if claim := volume.Spec.ClaimRef; claim != nil {
			claims.Insert(claim.Namespace + "/" + claim.Name)
		} else {
			unclaimed.Insert(volume.Name)
		}
	}
	describe := func(title string, names sets.Set[string]) {
		if len(names) > 0 {
			lines = append(lines, title+": "+strings.Join(sets.List(names), ", "))
		}
	}
	if p.env.Chooses("undrained-pod-volumes", "ignore") {
		claims.Delete(p.stayingClaims()...)
	}
	describe("PersistentVolumeClaims", claims)
	describe("PersistentVolumes without a .spec.claimRef to a PersistentVolumeClaim", unclaimed)
	describe("Node with .status.volumesAttached entries not matching a PersistentVolume", inStatus)
	describe("VolumeAttachment with .spec.source.persistentVolumeName not matching a PersistentVolume", withAttachment)
	return lines
}

func nameOnNode(volume *corev1.PersistentVolume) string {
	if csi := volume.Spec.CSI; csi != nil {
		return "kubernetes.io/csi/" + csi.Driver + "^" + csi.VolumeHandle
	}
	return ""
}

// stayingClaims are those of the Pods that a drain leaves, and so will never be detached.
func (p *pass) stayingClaims() (claims []string) {
	for _, pod := range p.pods() {
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil && p.staysOnNode(pod) {
				claims = append(claims, pod.Namespace+"/"+volume.PersistentVolumeClaim.ClaimName)
			}
		}
	}
	return claims
}
