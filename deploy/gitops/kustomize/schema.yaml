# The keys by which a patch merges a Pool's lists. The pod templates take theirs from Kustomize's own schema of Kubernetes.
definitions:
  dev.atoll.v1alpha1.Pool:
    type: object
    x-kubernetes-group-version-kind: [{group: atoll.dev, version: v1alpha1, kind: Pool}]
    properties:
      spec:
        type: object
        properties:
          template: {$ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}
          roles:
            type: array
            x-kubernetes-patch-strategy: merge
            x-kubernetes-patch-merge-key: name
            items:
              type: object
              properties:
                template: {$ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}
                workerTemplate: {$ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}
