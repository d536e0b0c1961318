# The rules that roles gain on a hub whose delivery is on, by the role's name.
atoll-member:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
