---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: atoll-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [atoll.dev]
    resources: [pools, pools/scale, claims, members]
    verbs: [get, list, watch]
  # This Lease shows whether the hub's controller is deciding.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [atoll-hub]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: atoll-claim
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [atoll.dev]
    resources: [claims]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [atoll.dev]
    resources: [pools]
    verbs: [get, list, watch]
