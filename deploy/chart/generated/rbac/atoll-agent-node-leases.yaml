---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: atoll-agent-node-leases
  namespace: kube-node-lease
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
