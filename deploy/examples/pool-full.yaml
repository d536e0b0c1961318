# CI runners that follow demand, on own hardware first and then in the cloud. sandboxes.yaml has the other fields of a single-pod Pool.
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: ci
spec:
  replicas: 6
  maxReplicas: 300
  buffer: {min: 4, max: 40, percent: 20, scaleDownDelay: 5m}
  recycle: Reuse
  claims: {retention: 5m}
  access:
    exec: true
    logs: true
    ports: [{port: 8080}, {port: 3000, endPort: 3999}]
  template:
    metadata:
      labels: {app: ci-runner}
    spec:
      containers:
        - name: runner
          image: busybox:1.37
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
  recovery: {policy: GroupRecreate, gracePeriod: 20s, timeout: 5m, startupTimeout: 15m}
  placement:
    memberSelector:
      matchExpressions: [{key: quarantined, operator: DoesNotExist}]
    # With Open Cluster Management, this Placement must select a member too:
    # ocmPlacement: build-clusters
    strategy: Capacity
    spreadBy: topology.kubernetes.io/region
    preferences:
      - selector: {matchLabels: {site: cloud}}
        tier: 1
        maxReplicas: 100
      - weight: 3
        minReplicas: 1
  failover:
    nodeSuspicionPeriod: 30s
    disabled: false
    nodeGracePeriod: 10s
    memberGracePeriod: 45s
    claimGracePeriod: 3m
    failback: true
    failbackAfter: 10m
  rollout: {maxUnavailable: 0, maxSurge: 10%, maxMembers: 2, paused: false}
  overrides:
    - selector: {matchLabels: {site: cloud}}
      patch:
        spec:
          tolerations: [{key: spot, operator: Exists}]
