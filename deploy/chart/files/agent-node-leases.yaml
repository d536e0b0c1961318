---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: atoll-agent-node-leases, namespace: kube-node-lease}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: atoll-agent-node-leases}
subjects: [{kind: ServiceAccount, name: atoll-agent, namespace: atoll-system}]
