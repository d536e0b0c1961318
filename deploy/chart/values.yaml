# The image of the hub and of the agents. `make image` writes it under this name.
image:
  repository: localhost/atoll
  tag: dev
  # As in sha256:HEX. It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the namespace of each pod.
  pullSecrets: []

hub:
  replicas: 2
  logLevel: info
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  # Each of nodeAffinity, podAffinity and podAntiAffinity replaces Atoll's own, which only prefers a node for each replica.
  affinity: {}
  podAnnotations: {}

# Lets users reach the pods that their Claims hold. It also needs agents that have the gateway on, and Pools that set access.
gateway:
  enabled: false
  replicas: 2
  # The URL that leads to the Service atoll-gateway from outside, as in https://atoll.example.com. Without one, users and
  # agents go through the hub's API server.
  address: ""
  # The certificates that vouch for that address, in PEM, if the public ones do not.
  addressCA: ""
  # A domain all of whose names lead to the same Service, as in sandboxes.example.net, for the ports of E2B sandboxes.
  e2bDomain: ""
  service:
    type: ClusterIP
    annotations: {}
  logLevel: info
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  affinity: {}
  podAnnotations: {}

# Delivers Pools' dependencies to the members, and allows Claim data and volumes. It turns that on for the hub, for the agents
# that Open Cluster Management installs and for the hosted agent, and lets them all read Secrets. Other members join with --delivery.
delivery:
  enabled: false

# Open Cluster Management installs an agent on each cluster that these select.
ocm:
  enabled: false
  # ManagedClusterSets to choose from. The chart binds them to its namespace.
  clusterSets: [global]
  # A hub cannot also be a member, so keep its own ManagedCluster out.
  clusterSelector:
    matchExpressions:
      - {key: local-cluster, operator: NotIn, values: ["true"]}
  # How long a cluster must be missing from a Placement before Atoll believes it.
  gracePeriod: 30s

# The agents that Open Cluster Management installs.
agent:
  replicas: 2
  logLevel: info
  # Patterns of namespaces that they may create and run pods in, besides those labelled atoll.dev/admit=true.
  admitNamespaces: []
  # Has them serve the gateway, and gives them exec, logs and ports on their members.
  gateway: false
  # Lets them read the Leases of their members' nodes, to see a dead node before Kubernetes does. It is off because a chart
  # that is only rendered cannot tell a first install from an upgrade, which must widen no right.
  nodeLeases: false
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  affinity: {}
  podAnnotations: {}

# One agent beside the hub, for the members that joined with `atoll join --hosted`.
hosted:
  enabled: false
  replicas: 2
  logLevel: info
  admitNamespaces: []
  # Has it serve the gateway, for the members that joined with --gateway.
  gateway: false
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  affinity: {}
  podAnnotations: {}

# Has the Prometheus Operator scrape the hub, the gateway and the hosted agent.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
