apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: example-controller}
webhooks:
- name: template.vspherevm.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: capv-system, name: webhook-service, path: /validate-vspherevm}
  rules:
  - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [vspherevms], operations: [UPDATE]}
