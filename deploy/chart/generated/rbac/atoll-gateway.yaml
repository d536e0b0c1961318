---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: atoll-gateway
rules:
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - atoll.dev
  resources:
  - claims
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - atoll.dev
  resources:
  - pools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - atoll-agent
  resources:
  - leases
  verbs:
  - get
- apiGroups:
  - work.atoll.dev
  resources:
  - accesspoints
  verbs:
  - create
  - delete
  - list
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: atoll-gateway
  namespace: atoll-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - atoll-gateway
  resources:
  - secrets
  verbs:
  - get
  - update
