# Where a Pool has its size, and where Pools and Claims name other objects. Kustomize finds images by itself.
replicas:
  - {group: atoll.dev, kind: Pool, path: spec/replicas, create: true}
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/volumes/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/volumes/projected/sources/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/containers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/volumes/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/volumes/projected/sources/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/containers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/initContainers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/volumes/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/volumes/projected/sources/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/containers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/initContainers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/volumes/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/volumes/projected/sources/configMap/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/containers/envFrom/configMapRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/initContainers/envFrom/configMapRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/volumes/secret/secretName}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/volumes/projected/sources/secret/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/imagePullSecrets/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/containers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/initContainers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/volumes/secret/secretName}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/volumes/projected/sources/secret/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/imagePullSecrets/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/containers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/initContainers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/volumes/secret/secretName}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/volumes/projected/sources/secret/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/imagePullSecrets/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/containers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/initContainers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/volumes/secret/secretName}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/volumes/projected/sources/secret/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/imagePullSecrets/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/containers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/initContainers/envFrom/secretRef/name}
      - {group: atoll.dev, kind: Claim, path: spec/data/secretName}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
      - {group: atoll.dev, kind: Pool, path: spec/template/spec/serviceAccountName}
      - {group: atoll.dev, kind: Pool, path: spec/roles/template/spec/serviceAccountName}
      - {group: atoll.dev, kind: Pool, path: spec/roles/workerTemplate/spec/serviceAccountName}
      - {group: atoll.dev, kind: Pool, path: spec/overrides/patch/spec/serviceAccountName}
  - kind: Service
    version: v1
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
  - kind: NetworkPolicy
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
  - kind: PodDisruptionBudget
    fieldSpecs:
      - {group: atoll.dev, kind: Pool, path: spec/deliver/name}
  - group: atoll.dev
    kind: Pool
    fieldSpecs:
      - {group: atoll.dev, kind: Claim, path: spec/pool}
