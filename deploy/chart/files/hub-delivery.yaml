---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: atoll-hub-delivery}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: atoll-hub-delivery}
subjects: [{kind: ServiceAccount, name: atoll-hub, namespace: atoll-system}]
