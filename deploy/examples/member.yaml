# Every field of a Member. `atoll join` or the add-on makes it; its labels and spec are yours.
apiVersion: atoll.dev/v1alpha1
kind: Member
metadata:
  name: burst
  labels:
    topology.kubernetes.io/region: us-east
    site: cloud
spec:
  cordon: false
  drain: None
  forceAfter: 2h
  elastic: true
  namespaceSelector:
    matchLabels: {team: build}
