apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.example.vrepro.dev
spec:
  group: example.vrepro.dev
  names: {kind: Workspace, listKind: WorkspaceList, plural: workspaces, singular: workspace}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              lifetime: {type: string, default: 24h}
          status:
            type: object
            default: {phase: Pending}
            properties:
              phase: {type: string}
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
