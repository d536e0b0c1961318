---
apiVersion: v1
kind: ServiceAccount
metadata: {name: atoll-gateway, namespace: atoll-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: atoll-gateway}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: atoll-gateway}
subjects: [{kind: ServiceAccount, name: atoll-gateway, namespace: atoll-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: atoll-gateway, namespace: atoll-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: atoll-gateway}
subjects: [{kind: ServiceAccount, name: atoll-gateway, namespace: atoll-system}]
---
# The first replica fills this with the seed of the gateway's keys.
apiVersion: v1
kind: Secret
metadata: {name: atoll-gateway, namespace: atoll-system}
