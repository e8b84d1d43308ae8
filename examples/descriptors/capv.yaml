# Untested: no build of CAPV has been run with this file. Copy it to the root of a checkout, and build there with
#   go build -o bin/manager .
#   kustomize build config/default > bin/govmomi.yaml
#   kustomize build config/supervisor > bin/supervisor.yaml
# The flags are those of the releases that have both --diagnostics-address and --keep-alive-duration.
formatVersion: 1
component: capv
command: bin/manager
args:
- --kubeconfig=$(kubeconfig)
- --leader-elect=false # Older releases: --enable-leader-election=false
- --health-addr=127.0.0.1:$(port:health)
- --diagnostics-address=0 # Older releases: --metrics-bind-addr=0, or before that --metrics-addr=0
# CAPV has no flag for its webhook server's host, and listens on every interface.
- --webhook-port=$(port:webhook)
- --webhook-cert-dir=$(certDir) # Older releases lack the flag, and find the same directory through TMPDIR.
- --credentials-file=$(dir)/credentials.yaml
- --enable-keep-alive=true
- --keep-alive-duration=$(scaled:5m)
files:
  credentials.yaml: |
    username: $(vcenterUsername)
    password: $(vcenterPassword)
ready: http://127.0.0.1:$(port:health)/readyz
# CAPV starts the controllers of each mode whose CRDs it finds, and every world has both.
crds: [bin/govmomi.yaml, bin/supervisor.yaml]
webhooks: [bin/govmomi.yaml] # In a supervisor world: bin/supervisor.yaml
patience: 2m
