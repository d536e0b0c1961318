# Every field of a Claim: an urgent job that needs all its runners at once, in one region.
apiVersion: atoll.dev/v1alpha1
kind: Claim
metadata:
  name: release-build
spec:
  pool: ci
  poolNamespace: default
  replicas: 8
  releaseFirst: [ci-replica-to-give-up]
  together: true
  priority: 100
  preemptionPolicy: PreemptLowerPriority
  onLoss: Fail
  maxLosses: 3
  bindTimeout: 2m
  ttl: 4h
  idleTimeout: 15m
  podMetadata:
    labels: {pipeline: release}
    annotations: {example.com/started-by: nightly}
  # This needs a Pool that has claimData, as that of sandboxes.yaml does:
  # data: {values: {commit: 4f2a9c1}, secretName: release-token}
  memberSelector:
    matchLabels: {topology.kubernetes.io/region: us-east}
