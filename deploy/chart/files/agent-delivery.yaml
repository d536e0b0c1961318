---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: atoll-agent-delivery}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: atoll-agent-delivery}
subjects: [{kind: ServiceAccount, name: atoll-agent, namespace: atoll-system}]
