formatVersion: 1
component: capv
command: bin/controller
args:
- --kubeconfig=$(kubeconfig)
- --health-addr=127.0.0.1:$(port:health)
- --webhook-port=$(port:webhook)
- --webhook-cert-dir=$(certDir)
- --credentials-file=$(dir)/credentials.yaml
- --keep-alive-duration=$(scaled:5m)
files:
  credentials.yaml: |
    username: $(vcenterUsername)
    password: $(vcenterPassword)
ready: http://127.0.0.1:$(port:health)/readyz
webhooks: [config/webhook/manifests.yaml]
