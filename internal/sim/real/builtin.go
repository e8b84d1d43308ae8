package real

// builtIns lists the programs that are provisioned on demand, by the component that asks for them.
func builtIns() map[string]func() []Program {
	return map[string]func() []Program{
		"capi": clusterAPI, kubeadmBootstrap: bootstrapProvider, kubeadmControlPlane: controlPlaneProvider,
		"kube-controller-manager": controllerManager, "kube-scheduler": scheduler,
	}
}

const capvCredentialsFlag = "--credentials-file=$(dir)/credentials.yaml"

func capvCredentials() map[string]string {
	return map[string]string{"credentials.yaml": "username: $(vcenterUsername)\npassword: $(vcenterPassword)\n"}
}

// capvBinary has the flags of those releases of CAPV that have both --diagnostics-address and --keep-alive-duration.
func capvBinary(command string) Program {
	return Program{Component: "capv", Command: command, Files: capvCredentials(), Ready: "http://" + healthAddress + "/readyz", Args: []string{
		"--kubeconfig=$(kubeconfig)", "--leader-elect=false", "--health-addr=" + healthAddress, "--diagnostics-address=0",
		"--webhook-port=$(port:webhook)", "--webhook-cert-dir=$(certDir)",
		capvCredentialsFlag, "--enable-keep-alive=true", "--keep-alive-duration=$(scaled:5m)",
	}}
}
