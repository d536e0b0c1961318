---
# Every user and agent of the hub may find the gateway and dial it. It then checks who they are.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: atoll-gateway-dial}
rules:
  - apiGroups: [work.atoll.dev]
    resources: [accesspoints]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: atoll-gateway-dial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: atoll-gateway-dial}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: atoll-gateway-dial, namespace: atoll-system}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["atoll-gateway:http"]
    verbs: [get, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: atoll-gateway-dial, namespace: atoll-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: atoll-gateway-dial}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
