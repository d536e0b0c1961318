# List this folder under `components` in a kustomization that has Pools.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
openapi: {path: schema.yaml}
