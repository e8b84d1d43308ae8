package snapshot

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Controller is the name of a controller's Deployment, which is also the prefix of its pods' names.
type Controller string

// The controllers whose logs bear on an incident.
const (
	CAPV        Controller = "capv-controller-manager"
	CAPI        Controller = "capi-controller-manager"
	VMOperator  Controller = "vmop-controller-manager"
	TKG         Controller = "vmware-system-tkg-controller-manager"
	CSI         Controller = "vsphere-csi-controller"
	KubeManager Controller = "kube-controller-manager"
	KCP         Controller = "capi-kubeadm-control-plane-controller-manager"
	CABPK       Controller = "capi-kubeadm-bootstrap-controller-manager"
	CPI         Controller = "vsphere-cloud-controller-manager"
)

// Controllers lists those whose logs are worth collecting.
func Controllers() []Controller {
	return []Controller{CAPV, CAPI, VMOperator, CSI, KubeManager, KCP, CABPK, CPI}
}

// ControllerNamespaces lists where they usually run.
func ControllerNamespaces() []string {
	return []string{"capv-system", "capi-system", "vmware-system-capv", "vmware-system-capw", "vmware-system-vmop", "vmware-system-csi", "kube-system",
		"capi-kubeadm-control-plane-system", "capi-kubeadm-bootstrap-system", "vmware-system-cloud-provider",
		"openshift-cluster-api", "openshift-cluster-csi-drivers", "openshift-cloud-controller-manager", "openshift-kube-controller-manager",
		"cattle-capi-system", "cattle-provisioning-capi-system"}
}

// marks are what distributions know a controller by, besides its usual name.
type marks struct {
	names []string
	// labels are "key=value". Any one is enough.
	labels []string
	// image matches the repository, in whatever registry.
	image *regexp.Regexp
	// sidecar is a container that tells the controller from other pods with its image.
	sidecar string
}

const providerLabel = "cluster.x-k8s.io/provider="

var marksOf = map[Controller]marks{
	CAPV: {labels: []string{providerLabel + "infrastructure-vsphere"},
		image: repository(`cluster-api-vsphere-controller|cluster-api-provider-vsphere/(release|ci)/manager`)},
	CAPI:       {labels: []string{providerLabel + "cluster-api"}, image: repository(`cluster-api-controller`)},
	KCP:        {labels: []string{providerLabel + "control-plane-kubeadm"}, image: repository(`kubeadm-control-plane-controller`)},
	CABPK:      {labels: []string{providerLabel + "bootstrap-kubeadm"}, image: repository(`kubeadm-bootstrap-controller`)},
	VMOperator: {names: []string{"vmoperator-controller-manager"}, image: repository(`vmoperator-controller|vmop`)},
	CSI: {names: []string{"vmware-vsphere-csi-driver-controller"},
		labels: []string{"app=vsphere-csi-controller", "app=vmware-vsphere-csi-driver-controller"},
		image:  repository(`csi-vsphere/driver|vsphere[-/]csi[-/](release|ci)[-/]driver|vsphere-csi-driver/csi/driver|vsphere(-block)?-csi(-driver)?`), sidecar: "csi-attacher"},
	CPI: {names: []string{"vsphere-cpi", "rancher-vsphere-cpi", "guest-cluster-cloud-provider"},
		labels: []string{"k8s-app=vsphere-cloud-controller-manager", "name=vsphere-cloud-controller-manager", "app=vsphere-cpi"},
		image:  repository(`cloud-provider-vsphere([-/]cpi([-/](release|ci))?[-/]manager)?|vsphere-cloud-controller-manager|guest-cluster-cloud-provider`)},
	// OpenShift 3 runs it as master-controllers.
	KubeManager: {names: []string{"master-controllers"}, labels: []string{"component=kube-controller-manager", "app=kube-controller-manager"},
		image: repository(`kube-controller-manager`)},
}

// repository allows for mirrors, which put their own words in front, and for an architecture.
func repository(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[-/])(` + pattern + `)(-amd64|-arm64)?(:[^/]*|@.*)?$`)
}

var (
	// companion matches what follows a controller's name in those of the programs that OpenShift runs beside it.
	companion = regexp.MustCompile(`^-(operator|guard|cert-syncer|recovery-controller)(-|$)`)
	// helper matches the names of pods that have a controller's image or labels, and reconcile nothing.
	helper = regexp.MustCompile(`(^|-)(webhook|[a-z]*validator)(-|$)`)
)

// Owns reports whether name is that of the controller's Deployment or of one of its pods.
// A Supervisor may put "vmware-system-" before it.
func (c Controller) Owns(name string) bool {
	const prefix = "vmware-system-"
	_, usual := marksOf[c]
	return slices.ContainsFunc(c.Names(), func(own string) bool {
		rest, ok := strings.CutPrefix(strings.TrimPrefix(name, prefix), strings.TrimPrefix(own, prefix))
		return ok && (rest == "" || rest[0] == '-') && (!usual || !companion.MatchString(rest))
	})
}

// Names lists the names that distributions give the controller.
func (c Controller) Names() []string { return append([]string{string(c)}, marksOf[c].names...) }

// RunsIn reports whether a Pod or a Deployment is the controller's, by its name, a label or an image.
func (c Controller) RunsIn(o Raw) bool {
	marks, usual := marksOf[c]
	if owns := c.Owns(o.Name); owns || !usual {
		return owns
	}
	marked := slices.ContainsFunc(marks.labels, func(label string) bool {
		key, value, _ := strings.Cut(label, "=")
		return o.Labels[key] == value
	})
	if !marked && mayHaveImage(o) {
		images := Images(o)
		marked = slices.ContainsFunc(slices.Collect(maps.Values(images)), marks.image.MatchString) && (marks.sidecar == "" || images[marks.sidecar] != "")
	}
	return marked && !helper.MatchString(o.Name)
}

// Marks are what RunsIn goes by, for a script that must do the same. The patterns mean the same to awk.
type Marks struct {
	// Labels are "key=value". Any one is enough, and so is the Image, beside a container named Sidecar if that is set.
	Labels         []string
	Image, Sidecar string
	// Helper matches the names of the pods that have these and yet are not the controller.
	Helper string
}

// Marks takes one of Controllers.
func (c Controller) Marks() Marks {
	m := marksOf[c]
	return Marks{Labels: m.labels, Image: m.image.String(), Sidecar: m.sidecar, Helper: helper.String()}
}

// mayHaveImage spares a big site the decoding of every pod. Each pattern of marksOf has one of these words.
func mayHaveImage(o Raw) bool {
	return o.JSON == nil || slices.ContainsFunc([]string{"vsphere", "-controller", "vmop", "-cloud-provider"}, func(word string) bool {
		return bytes.Contains(o.JSON, []byte(word))
	})
}

// LogsIn reports whether a container of that name, in the controller's pod, has a log that matters.
func (c Controller) LogsIn(container string) bool {
	return c.Owns(container) || slices.Contains(CommonContainers(), container) || !slices.Contains(Controllers(), c)
}

// mainContainers are the names that a controller's own container has, if it is not named after the controller.
var mainContainers = []string{"manager", "csi-driver", "cloud-controller-manager", "controllers"}

// CommonContainers are those whose logs matter, besides one that is named after its controller.
func CommonContainers() []string {
	return append([]string{"csi-attacher", "csi-provisioner"}, mainContainers...)
}

// ControllerPods returns the controller's pods that are not being deleted.
func (k *Kube) ControllerPods(c Controller) []Raw {
	return k.Of(KindPod).Where(func(pod Raw) bool { return c.RunsIn(pod) && !pod.Deleting() })
}

// ControllerDeployments returns the controller's Deployments, in whatever namespace.
func (k *Kube) ControllerDeployments(c Controller) []Raw { return k.Of(KindDeployment).Where(c.RunsIn) }

// ControllerTags returns the distinct tags of the controller's image. What runs counts before what a Deployment asks for.
func (k *Kube) ControllerTags(c Controller) (tags []string) {
	own := marksOf[c].image
	for _, objects := range [][]Raw{k.ControllerPods(c), k.ControllerDeployments(c)} {
		for _, o := range objects {
			images := Images(o)
			for _, container := range slices.Sorted(maps.Keys(images)) {
				image, _, _ := strings.Cut(images[container], "@")
				_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
				main := len(images) == 1 || slices.Contains(mainContainers, container) || container == string(c) || own != nil && own.MatchString(image)
				if main && tag != "" && !slices.Contains(tags, tag) {
					tags = append(tags, tag)
				}
			}
		}
		if len(tags) > 0 {
			break
		}
	}
	return tags
}

// Images are those of a Pod, or of a workload's pod template, by container name.
func Images(o Raw) map[string]string {
	images := map[string]string{}
	for _, container := range append(o.Fields().Maps("spec", "containers"), o.Fields().Maps("spec", "template", "spec", "containers")...) {
		images[container.Text("name")] = container.Text("image")
	}
	return images
}

// Running reports whether the Pod is in that phase.
func Running(pod Raw) bool { return pod.Text("status", "phase") == "Running" }

// Started is when the Pod's youngest container started.
func Started(pod Raw) time.Time {
	started := pod.Created
	for _, status := range pod.Fields().Maps("status", "containerStatuses") {
		if at := status.Time("state", "running", "startedAt"); at.After(started) {
			started = at
		}
	}
	return started
}
