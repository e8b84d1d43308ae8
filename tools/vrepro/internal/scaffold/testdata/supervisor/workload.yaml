apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: maps-tiles-b5n8d}, spec: {providerID: "vsphere://4202"}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: index, namespace: default}, spec: {replicas: 2, volumeClaimTemplates: [metadata: {name: data}]}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: render, namespace: default}
  spec: {template: {spec: {nodeSelector: {rack: "7"}, volumes: [{name: v, persistentVolumeClaim: {claimName: render}}]}}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: watch, namespace: default}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: proxy, namespace: default}, spec: {template: {spec: {nodeSelector: {a: "1"}}}}}
