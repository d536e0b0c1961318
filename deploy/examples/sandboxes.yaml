# Sandboxes for several teams: isolated from the cluster's network, with no token, a workspace each, and safe from a drain while
# they are held. It needs delivery on.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandboxes
  labels: {atoll.dev/deliver: "true"}
spec:
  podSelector:
    matchLabels: {atoll.dev/pool: sandboxes}
  policyTypes: [Ingress, Egress]
  ingress:
    # Only the agent gets in, which is how the gateway reaches a port.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: atoll-system}
          podSelector:
            matchLabels: {app.kubernetes.io/component: agent}
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # The internet, without the private ranges and the cloud's metadata service.
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]}
        - ipBlock: {cidr: "::/0", except: ["fc00::/7", "fe80::/10"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sandboxes
  labels: {atoll.dev/deliver: "true"}
spec:
  maxUnavailable: 0
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {atoll.dev/pool: sandboxes}
    matchExpressions: [{key: atoll.dev/claim-uid, operator: Exists}]
---
apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: sandboxes
spec:
  replicas: 2
  maxReplicas: 200
  buffer: {min: 2}
  access: {exec: true, logs: true, ports: [{port: 8080}]}
  claimData: {mountPath: /run/atoll/claim}
  claims:
    defaultTTL: 1h
    maxTTL: 8h
    maxReplicas: 20
    maxPriority: 100
    retention: 10m
    namespaces:
      - selector: {matchLabels: {department: research}}
        maxReplicas: 50
  deliver:
    - {kind: NetworkPolicy, name: sandboxes}
    - {kind: PodDisruptionBudget, name: sandboxes}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: busybox:1.37
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          workingDir: /workspace
          volumeMounts: [{name: workspace, mountPath: /workspace}]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
