package real

import (
	"encoding/json"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
	"github.com/vrepro/vrepro/internal/sim/vcenter/inventory"
)

// cloudProvider is the vSphere cloud controller manager, configured as CAPV's templates do.
func cloudProvider() Program {
	return Program{
		Component: "cloud-provider",
		Args: []string{
			"--cloud-provider=vsphere", "--cloud-config=$(dir)/vsphere.conf", "--v=2",
			"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--secure-port=0",
		},
		Files:           map[string]string{"vsphere.conf": "$(cloudConfig)"},
		accountByServer: true,
		unfit: func(world fixtures.World) string {
			if world.Flavour != fixtures.Supervisor {
				return ""
			}
			return "under a Supervisor the real cloud provider needs vm-operator's v1alpha2, files under /etc and the name " +
				"supervisor.default.svc, which a world lacks; use the flavour tkg"
		},
	}
}

// cloudConfig leads the cloud provider to the account in its Secret. Like the fake, it has the grounds for trust that
// this Secret gives as it starts.
func (h *host) cloudConfig() string {
	type vcenter struct {
		Server      string   `json:"server"`
		Datacenters []string `json:"datacenters"`
	}
	var config struct {
		Global struct {
			Port            json.Number `json:"port"`
			SecretName      string      `json:"secretName"`
			SecretNamespace string      `json:"secretNamespace"`
			Thumbprint      string      `json:"thumbprint,omitempty"`
			CAFile          string      `json:"caFile,omitempty"`
			Insecure        bool        `json:"insecureFlag,omitempty"`
		} `json:"global"`
		VCenters map[string]vcenter `json:"vcenter"`
	}
	global, server := &config.Global, h.vcenter.URL().Hostname()
	config.VCenters = map[string]vcenter{server: {Server: server, Datacenters: []string{inventory.Datacenter}}}
	global.Port, global.SecretName, global.SecretNamespace = json.Number(h.vcenter.URL().Port()), h.component.ConfigSecret, h.component.Namespace
	if secret := kube.Find[corev1.Secret](h.cluster.Mirror.Client("kubelet", "kubelet"), global.SecretNamespace, global.SecretName); secret != nil {
		global.Thumbprint = string(secret.Data[component.ThumbprintKey])
		global.Insecure, _ = strconv.ParseBool(string(secret.Data[component.InsecureKey]))
		if len(secret.Data[component.CAFileKey]) > 0 {
			global.CAFile = h.vcenterCAPath()
		}
	}
	text, _ := json.Marshal(config) // It has only strings and a port. JSON is YAML.
	return string(text)
}
