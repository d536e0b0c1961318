---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: shares.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: Share
    listKind: ShareList
    plural: shares
    singular: share
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool.name
      name: Pool
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .spec.revision.hash
      name: Revision
      type: string
    - jsonPath: .spec.closing
      name: Closing
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Share is the agent's copy of a PoolShard, which lets it work while the hub is away. It owns the share's pods,
          Services and Ledger. It has a scale because a PodDisruptionBudget asks a pod's owner how many there should be.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ShareSpec is the last order that the agent saw.
            properties:
              access:
                description: Access is the Pool's.
                properties:
                  exec:
                    description: Exec allows running commands and copying files.
                    type: boolean
                  logs:
                    description: Logs allows reading the logs of held pods, and of
                      those that nobody holds.
                    type: boolean
                  ports:
                    description: Ports are the TCP ports that may be reached.
                    items:
                      description: PortRange is one port, or a run of them.
                      properties:
                        endPort:
                          description: EndPort is the last of the run.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        port:
                          description: Port is the port, or the first of the run.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      required:
                      - port
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .endPort
                        message: must not be below port
                        rule: '!has(self.endPort) || self.endPort >= self.port'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              allowance:
                description: Allowance bounds the member's binds. A hub of the first
                  release sets none, and then only Replicas does.
                properties:
                  cutoff:
                    description: |-
                      Cutoff is the last position that may be served. What the member has is kept for Claims up to there, some of
                      which wait on other members. Unset, any Claim may be served.
                    properties:
                      created:
                        description: Created is the Claim's creation time.
                        format: int64
                        maximum: 100000000000000
                        minimum: 0
                        type: integer
                      priority:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      turn:
                        description: Turn is negative for a Claim in the Allowance's
                          front, and lowest for the first of those. Only the hub stores
                          one.
                        format: int32
                        maximum: 0
                        minimum: -64
                        type: integer
                      uid:
                        description: UID is the Claim's, on the hub or on the member.
                        maxLength: 64
                        type: string
                    required:
                    - created
                    - uid
                    type: object
                  epoch:
                    description: Epoch rises when the hub needs to know that the member
                      binds no more than Replicas. The agent answers in Line.
                    format: int64
                    type: integer
                  front:
                    description: |-
                      Front names the Claims that are ahead of all others of their priority, in order. It is empty unless namespaces
                      share the Pool, and one that holds less is to pass older Claims of another.
                    items:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  replicas:
                    description: Replicas is the most that a bind may leave claimed
                      on the member.
                    format: int32
                    type: integer
                  yield:
                    description: Yield names Claims that block one ahead of them.
                      While they are short, they give up what they hold on this member.
                    items:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - epoch
                - replicas
                type: object
              budget:
                description: Budget is this member's part of a rollout's allowance.
                  With none, outdated replicas stay.
                properties:
                  surge:
                    format: int32
                    type: integer
                  unavailable:
                    format: int32
                    type: integer
                type: object
              claims:
                description: Claims are the Pool's rules, for the Claims made on the
                  member. Their namespaces are left out.
                properties:
                  defaultTTL:
                    description: DefaultTTL is the ttl of a Claim that sets none.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, in ms, s, m or h,
                        such as 90s or 24h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('1s') && duration(self) < duration('100000h')
                  maxPriority:
                    description: MaxPriority is the greatest priority.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  maxReplicas:
                    description: MaxReplicas is the most that one Claim may ask for.
                    format: int32
                    maximum: 2000
                    minimum: 1
                    type: integer
                  maxTTL:
                    description: MaxTTL is the greatest ttl. It also ends a Claim
                      that has none, or that was extended beyond it.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s, in ms, s, m or h,
                        such as 90s or 24h
                      rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$')
                        && duration(self) >= duration('1s') && duration(self) < duration('100000h')
                  namespaces:
                    description: Namespaces says which hub namespaces may claim besides
                      the Pool's own. The first entry that matches applies.
                    items:
                      description: NamespaceRule lets some hub namespaces claim from
                        a Pool.
                      properties:
                        maxReplicas:
                          description: MaxReplicas is the most that the hub Claims
                            of each such namespace may hold at once. Left out, there
                            is no limit.
                          format: int32
                          maximum: 100000
                          minimum: 0
                          type: integer
                        selector:
                          description: Selector picks namespaces by label. An empty
                            one picks all.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - selector
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  retention:
                    description: Retention is how long a Claim stays after it has
                      ended. Left out, it is an hour.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                type: object
                x-kubernetes-validations:
                - fieldPath: .defaultTTL
                  message: must not be above maxTTL
                  rule: '!has(self.defaultTTL) || !has(self.maxTTL) || duration(self.defaultTTL)
                    <= duration(self.maxTTL)'
              closing:
                description: Closing records that a tombstone was seen. Idle replicas
                  go, and the Share goes with its last Claim.
                type: boolean
              deliver:
                description: Deliver is the Pool's.
                items:
                  description: Dependency names an object in a Pool's namespace that
                    its pods need.
                  properties:
                    kind:
                      description: Kind is the object's kind.
                      enum:
                      - ConfigMap
                      - Secret
                      - ServiceAccount
                      - Service
                      - NetworkPolicy
                      - PodDisruptionBudget
                      type: string
                    name:
                      description: 'Name is the object''s name. The object needs the
                        label atoll.dev/deliver: "true".'
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              draining:
                description: Draining says that the member is drained or deleted,
                  and EvictAt when Evict is to follow, if it is.
                type: boolean
              elastic:
                description: Elastic says that the member adds nodes, so that unschedulable
                  pods are given longer.
                type: boolean
              evict:
                description: Evict treats claimed replicas as lost, for a forced drain.
                type: boolean
              evictAt:
                description: Millis is a time in milliseconds since the Unix epoch.
                  Zero means unset.
                format: int64
                type: integer
              exhausted:
                description: Exhausted says that the fleet has nothing more to give
                  this member, which allows preemption.
                type: boolean
              failover:
                description: Failover is the Pool's.
                properties:
                  claimGracePeriod:
                    default: 1m
                    description: ClaimGracePeriod is how long claimed replicas wait
                      instead, in both cases.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                  disabled:
                    description: Disabled keeps replicas and Claims on their member
                      whatever fails. Members still repair locally, and drains still
                      move.
                    type: boolean
                  failback:
                    default: true
                    description: Failback moves idle replicas to a member that has
                      less than its share, as after it failed and returned.
                    type: boolean
                  failbackAfter:
                    default: 2m
                    description: FailbackAfter is how long such a member must stay
                      healthy first.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                  memberGracePeriod:
                    default: 30s
                    description: MemberGracePeriod is how long a member may be silent
                      before it loses its idle replicas. It must be at least 2s.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                    - message: must be at least 2s, so that a heartbeat fits in it
                      rule: '!self.matches(''^(0|([0-9.]+(ns|µs|ms|s|m|h))+)$'') ||
                        duration(self) >= duration(''2s'')'
                  nodeGracePeriod:
                    default: 5s
                    description: NodeGracePeriod is how long a node may be NotReady
                      before it loses its idle replicas.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                  nodeSuspicionPeriod:
                    default: 20s
                    description: |-
                      NodeSuspicionPeriod is how long a node may fail to renew its Lease before nothing is bound there and its idle replicas are
                      replaced. No Claim loses anything by it. Keep it well above the kubelets' 10s between renewals, or set 0s to turn it off.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                type: object
              keepFinished:
                description: KeepFinished is the Pool's.
                type: string
              limit:
                description: Limit is the most replicas that this share could grow
                  to. A Claim for more is Unsatisfiable.
                format: int32
                type: integer
              memberLabels:
                additionalProperties:
                  type: string
                description: MemberLabels are the Member's, for the memberSelector
                  of Claims made on the member.
                type: object
              overfull:
                description: Overfull says that an evicted replica would not be replaced
                  here, which rules preemption out.
                type: boolean
              parcels:
                description: Parcels says that the hub has delivery on, and so answers
                  each dependency with a parcel.
                type: boolean
              podSecurity:
                additionalProperties:
                  type: string
                description: PodSecurity holds the Pod Security labels of the Pool's
                  namespace on the hub.
                type: object
              pods:
                default: 0
                description: Pods is how many pods the replicas have between them.
                format: int32
                type: integer
              pool:
                description: Pool is the Pool on the hub.
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - name
                - namespace
                type: object
              previous:
                description: Previous are earlier revisions that groups still run,
                  so that their pods can be refilled.
                items:
                  description: Revision is what a replica is built from on one member,
                    with overrides applied.
                  properties:
                    dataPath:
                      description: DataPath is the Pool's claimData.mountPath.
                      type: string
                    gang:
                      description: Gang is the Pool's.
                      properties:
                        queue:
                          description: Queue names Volcano's Queue or Kueue's LocalQueue.
                            Left out, Volcano uses its default one.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        scheduler:
                          description: Scheduler must be installed on the members.
                          enum:
                          - Volcano
                          - Kueue
                          type: string
                      required:
                      - scheduler
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .queue
                        message: 'Kueue needs a queue: name a LocalQueue of the Pool''s
                          namespace on the members'
                        reason: FieldValueRequired
                        rule: self.scheduler != 'Kueue' || has(self.queue)
                    grouped:
                      description: Grouped is set for a Pool with roles. A single
                        template is stored as one role.
                      type: boolean
                    hash:
                      description: Hash changes only when a pod would.
                      type: string
                    roles:
                      items:
                        description: Role is one kind of pod in a group. Each of its
                          instances is an entry pod and its workers.
                        properties:
                          instances:
                            default: 1
                            description: Instances is the number of instances in each
                              replica. A change adds or removes instances in place.
                            format: int32
                            maximum: 512
                            minimum: 1
                            type: integer
                          minAvailable:
                            description: MinAvailable instances must be Ready for
                              the replica to be available. Left out, all must be.
                            format: int32
                            maximum: 512
                            minimum: 0
                            type: integer
                          name:
                            description: Name is a DNS label, unique in the Pool.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          startsAfter:
                            description: StartsAfter names roles that must be available
                              before this role's pods are created.
                            items:
                              description: RoleName names a role.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 15
                            type: array
                            x-kubernetes-list-type: set
                          template:
                            description: Template is the entry pod's template.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          volumeClaimTemplates:
                            description: VolumeClaimTemplates are added to the Pool's
                              for this role's pods. One of the same name takes the
                              place of the Pool's.
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          workerTemplate:
                            description: WorkerTemplate is the workers' template.
                              Left out, they use template.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          workers:
                            default: 0
                            description: Workers is the number of pods in an instance
                              besides its entry pod.
                            format: int32
                            maximum: 511
                            minimum: 0
                            type: integer
                        required:
                        - name
                        - template
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .minAvailable
                          message: must not be above instances
                          rule: '!has(self.minAvailable) || self.minAvailable <= self.instances'
                        - fieldPath: .workerTemplate
                          message: 'has no effect without workers: set workers or
                            remove it'
                          rule: '!has(self.workerTemplate) || self.workers > 0'
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - hash
                  - roles
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              rank:
                description: Rank orders the shares that bear one Pool's name. It
                  is raised to put one that the hub knows above an orphan.
                format: int64
                type: integer
              recovery:
                description: Recovery is the Pool's.
                properties:
                  gracePeriod:
                    default: 0s
                    description: GracePeriod is how long a restarted container may
                      take to be Ready again.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                  policy:
                    default: None
                    description: |-
                      Policy None refills a lost pod and leaves restarts to the kubelet. RoleRecreate recreates the pod's instance and
                      GroupRecreate its replica; both also act on a container restart.
                    enum:
                    - None
                    - RoleRecreate
                    - GroupRecreate
                    type: string
                  startupTimeout:
                    description: StartupTimeout is the same for a replica that never
                      was available. Left out, there is no limit.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                  timeout:
                    default: 10m
                    description: Timeout is how long a replica that was available
                      may be unavailable before it is lost.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                type: object
              recycle:
                description: Recycle is the Pool's.
                enum:
                - Delete
                - Reuse
                type: string
              replicas:
                description: Replicas is how many to keep, claimed ones included.
                format: int32
                type: integer
              restores:
                description: |-
                  Restores is the UID that the Pool had in a backup, while it is being restored. The agent carries on with the share of that
                  Pool, and keeps what its routes held for those that inherit it.
                type: string
              revision:
                description: Revision is what new replicas are built from.
                properties:
                  dataPath:
                    description: DataPath is the Pool's claimData.mountPath.
                    type: string
                  gang:
                    description: Gang is the Pool's.
                    properties:
                      queue:
                        description: Queue names Volcano's Queue or Kueue's LocalQueue.
                          Left out, Volcano uses its default one.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      scheduler:
                        description: Scheduler must be installed on the members.
                        enum:
                        - Volcano
                        - Kueue
                        type: string
                    required:
                    - scheduler
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .queue
                      message: 'Kueue needs a queue: name a LocalQueue of the Pool''s
                        namespace on the members'
                      reason: FieldValueRequired
                      rule: self.scheduler != 'Kueue' || has(self.queue)
                  grouped:
                    description: Grouped is set for a Pool with roles. A single template
                      is stored as one role.
                    type: boolean
                  hash:
                    description: Hash changes only when a pod would.
                    type: string
                  roles:
                    items:
                      description: Role is one kind of pod in a group. Each of its
                        instances is an entry pod and its workers.
                      properties:
                        instances:
                          default: 1
                          description: Instances is the number of instances in each
                            replica. A change adds or removes instances in place.
                          format: int32
                          maximum: 512
                          minimum: 1
                          type: integer
                        minAvailable:
                          description: MinAvailable instances must be Ready for the
                            replica to be available. Left out, all must be.
                          format: int32
                          maximum: 512
                          minimum: 0
                          type: integer
                        name:
                          description: Name is a DNS label, unique in the Pool.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        startsAfter:
                          description: StartsAfter names roles that must be available
                            before this role's pods are created.
                          items:
                            description: RoleName names a role.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 15
                          type: array
                          x-kubernetes-list-type: set
                        template:
                          description: Template is the entry pod's template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        volumeClaimTemplates:
                          description: VolumeClaimTemplates are added to the Pool's
                            for this role's pods. One of the same name takes the place
                            of the Pool's.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        workerTemplate:
                          description: WorkerTemplate is the workers' template. Left
                            out, they use template.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        workers:
                          default: 0
                          description: Workers is the number of pods in an instance
                            besides its entry pod.
                          format: int32
                          maximum: 511
                          minimum: 0
                          type: integer
                      required:
                      - name
                      - template
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .minAvailable
                        message: must not be above instances
                        rule: '!has(self.minAvailable) || self.minAvailable <= self.instances'
                      - fieldPath: .workerTemplate
                        message: 'has no effect without workers: set workers or remove
                          it'
                        rule: '!has(self.workerTemplate) || self.workers > 0'
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - hash
                - roles
                type: object
              shard:
                description: Shard is the PoolShard that it came from.
                properties:
                  generation:
                    format: int64
                    type: integer
                  name:
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - generation
                - name
                - uid
                type: object
              togetherLimit:
                description: TogetherLimit is set while a together Claim is larger
                  than the member can hold as it is. It is then the Limit of such
                  Claims.
                format: int32
                type: integer
              trial:
                description: |-
                  Trial says that the replicas beyond the estimate of the member's room are only tried, so that an obstacle to them is
                  not remembered.
                type: boolean
            required:
            - pool
            - replicas
            - shard
            type: object
            x-kubernetes-map-type: atomic
          status:
            description: ShareStatus is what the agent must remember of a share besides
              its Ledger.
            properties:
              lastFailure:
                description: Failure describes how a pod failed.
                properties:
                  at:
                    description: Millis is a time in milliseconds since the Unix epoch.
                      Zero means unset.
                    format: int64
                    maximum: 100000000000000
                    minimum: 0
                    type: integer
                  container:
                    maxLength: 63
                    type: string
                  exitCode:
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  pod:
                    maxLength: 253
                    type: string
                  reason:
                    maxLength: 128
                    type: string
                required:
                - at
                - pod
                - reason
                type: object
              setback:
                description: Setback is the last obstacle that lowered the ceiling.
                properties:
                  ceiling:
                    description: Ceiling is the most replicas that the member can
                      run. Unset, the obstacle moves nothing.
                    format: int32
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  count:
                    description: Count is how often in a row it was met.
                    format: int32
                    type: integer
                  message:
                    maxLength: 1024
                    type: string
                  reason:
                    maxLength: 64
                    pattern: ^[A-Za-z]+$
                    type: string
                  retryAt:
                    description: RetryAt is when the member may be tried again. It
                      is unset while replicas are still stuck.
                    format: int64
                    type: integer
                  revision:
                    description: Revision is the revision that met it.
                    type: string
                required:
                - count
                - message
                - reason
                - revision
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.pods
        statusReplicasPath: .status.pods
      status: {}
