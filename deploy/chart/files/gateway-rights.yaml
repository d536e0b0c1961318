# The rules that people's roles gain on a hub whose gateway is on, by the role's name.
atoll-claim:
  - apiGroups: [atoll.dev]
    resources: [claims/exec, claims/proxy]
    verbs: [create]
  - apiGroups: [atoll.dev]
    resources: [claims/log, pools/log]
    verbs: [get]
atoll-pool-admin:
  - apiGroups: [atoll.dev]
    resources: [pools/log]
    verbs: [get]
