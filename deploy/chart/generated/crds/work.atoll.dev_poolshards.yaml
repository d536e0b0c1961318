---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: poolshards.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: PoolShard
    listKind: PoolShardList
    plural: poolshards
    singular: poolshard
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool.name
      name: Pool
      type: string
    - jsonPath: .spec.placement.target
      name: Target
      type: integer
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.ready
      name: Ready
      type: integer
    - jsonPath: .status.claimed
      name: Claimed
      type: integer
    - jsonPath: .status.obstacle.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PoolShard is the hub's order for one member's share of one Pool. One that is being deleted is a tombstone: the only
          thing that makes an agent remove a share.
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
            description: Spec is written by the hub.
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
              placement:
                description: Placement is read only by the hub.
                properties:
                  closed:
                    description: Closed is set while the member may take no new hub
                      Claims.
                    type: boolean
                  cramped:
                    description: Cramped is written only by a hub of the first release,
                      and a later one clears it.
                    type: boolean
                  lent:
                    description: Lent is how many replicas the member runs beyond
                      its target, as the surge of members that have no room for one.
                    format: int32
                    type: integer
                  owed:
                    description: Owed is set from when the member is forced below
                      its share, or starts to be refilled, until it has it again.
                    type: boolean
                  policy:
                    description: |-
                      Policy is a hash of the placement rules under which the member last had its full share. It is empty while
                      the member is joining.
                    type: string
                  shortSince:
                    description: ShortSince is since when the member has been healthy
                      and below its share.
                    format: int64
                    type: integer
                  target:
                    description: Target is the share that the member should end with.
                      Replicas stays above it until the replacements are Ready.
                    format: int32
                    type: integer
                  tier:
                    description: Tier and Weight are the member's, for choosing where
                      a Claim waits.
                    format: int32
                    type: integer
                  trial:
                    description: Trial is how the last trial of the member's room
                      stands.
                    properties:
                      ceiling:
                        format: int32
                        type: integer
                      failure:
                        description: Failure is why a replica did not start. No more
                          than Ceiling are tried again until more than Nodes are Ready.
                        type: string
                      nodes:
                        description: Count is a number of replicas or nodes that an
                          agent reports.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      revision:
                        description: Revision is the hash of the revision that was
                          tried.
                        type: string
                    type: object
                  weight:
                    format: int32
                    type: integer
                type: object
              podSecurity:
                additionalProperties:
                  type: string
                description: PodSecurity holds the Pod Security labels of the Pool's
                  namespace on the hub.
                type: object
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
              removes:
                description: Removes makes this the tombstone of an orphaned share,
                  named by the UID of the PoolShard that it came from.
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
            type: object
            x-kubernetes-map-type: atomic
          status:
            description: Status is written by the agent.
            properties:
              admitted:
                description: Admitted is set if the member's admission changes what
                  the pods need from a node.
                properties:
                  pods:
                    description: Pods has an entry for each template, in the revision's
                      order.
                    items:
                      description: PodNeeds is what a pod needs from a node.
                      properties:
                        requests:
                          additionalProperties:
                            format: int64
                            type: integer
                          description: Requests has CPU in millicores, and everything
                            else, the pod's slot included, in its own unit.
                          maxProperties: 64
                          type: object
                        terms:
                          description: Terms are label selectors, of which a node
                            must match one.
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        tolerations:
                          items:
                            description: Toleration is a pod's toleration, without
                              its time limit.
                            properties:
                              effect:
                                maxLength: 16
                                type: string
                              key:
                                maxLength: 317
                                type: string
                              operator:
                                maxLength: 16
                                type: string
                              value:
                                maxLength: 63
                                type: string
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  revision:
                    maxLength: 64
                    type: string
                required:
                - pods
                - revision
                type: object
              available:
                description: Available replicas could be bound now.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              busy:
                description: Busy is how many of the claimed ones are held by a pod
                  of their own.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              claimed:
                description: Claimed replicas are held, Ready or not.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              completed:
                description: Completed replicas are kept until their Claims end, and
                  are in no other count.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              growing:
                description: Growing replicas have an added instance that has not
                  been Ready yet.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              held:
                description: Held counts claimed replicas by priority, for the lowest
                  priorities, lowest first.
                items:
                  description: PriorityCount is the number of replicas held at one
                    priority.
                  properties:
                    priority:
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    replicas:
                      description: Count is a number of replicas or nodes that an
                        agent reports.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                  required:
                  - priority
                  - replicas
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              lastFailure:
                description: LastFailure is the latest failure of a pod.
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
              laxer:
                description: Laxer is the Pod Security level that the member's namespace
                  enforces, if that is laxer than the hub's.
                maxLength: 63
                type: string
              line:
                description: Line is set if the order has an Allowance, and the agent
                  is one that keeps it.
                properties:
                  claimed:
                    description: Claimed is set if more replicas were claimed, when
                      the rest of the Line was true, than the status counts.
                    format: int32
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  epoch:
                    description: 'Epoch acknowledges an Allowance: from now on, no
                      bind leaves more claimed than it or a later one allows.'
                    format: int64
                    type: integer
                  rest:
                    description: 'Rest stands for the Claims that are not listed:
                      it has the position of the first, and the need of all.'
                    properties:
                      created:
                        description: Created is the Claim's creation time.
                        format: int64
                        maximum: 100000000000000
                        minimum: 0
                        type: integer
                      held:
                        description: Count is a number of replicas or nodes that an
                          agent reports.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      need:
                        description: Need is how many more replicas it asks of the
                          member, and Held how many it holds there.
                        format: int32
                        maximum: 1000000
                        minimum: 0
                        type: integer
                      priority:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      routed:
                        description: Routed is set for a hub Claim.
                        type: boolean
                      together:
                        type: boolean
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
                    - need
                    - uid
                    type: object
                  tooLarge:
                    description: TooLarge is the size of the smallest together Claim,
                      made on the member, that the order's limits keep out of line.
                    format: int32
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  waiters:
                    description: Waiters are the first Claims that wait here, then
                      any later ones made here that hold replicas and the first that
                      does not, in order.
                    items:
                      description: Waiter is a Claim that waits on a member.
                      properties:
                        created:
                          description: Created is the Claim's creation time.
                          format: int64
                          maximum: 100000000000000
                          minimum: 0
                          type: integer
                        held:
                          description: Count is a number of replicas or nodes that
                            an agent reports.
                          format: int32
                          maximum: 1000000
                          minimum: 0
                          type: integer
                        need:
                          description: Need is how many more replicas it asks of the
                            member, and Held how many it holds there.
                          format: int32
                          maximum: 1000000
                          minimum: 0
                          type: integer
                        priority:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        routed:
                          description: Routed is set for a hub Claim.
                          type: boolean
                        together:
                          type: boolean
                        turn:
                          description: Turn is negative for a Claim in the Allowance's
                            front, and lowest for the first of those. Only the hub
                            stores one.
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
                      - need
                      - uid
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the order that
                  the counts were made under.
                format: int64
                type: integer
              obstacle:
                description: Obstacle is what keeps replicas from starting.
                properties:
                  ceiling:
                    description: Ceiling is the most replicas that the member can
                      run. Unset, the obstacle moves nothing.
                    format: int32
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  message:
                    maxLength: 1024
                    type: string
                  reason:
                    maxLength: 64
                    pattern: ^[A-Za-z]+$
                    type: string
                required:
                - message
                - reason
                type: object
              outdated:
                description: Outdated replicas are idle and of another revision.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              overdue:
                description: Overdue is how many of those are idle and have failed
                  to start, or have not been Ready two minutes after they began.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              ready:
                description: Ready replicas, claimed or not.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              removed:
                description: 'Removed answers a tombstone: nothing of the share is
                  left.'
                type: boolean
              removing:
                description: Removing replicas were idle and have been removed, but
                  their pods have yet to be deleted. They are in no other count.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              replicas:
                description: Replicas exist, Ready or not.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              routed:
                description: Routed is how many of the claimed ones hub Claims hold.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              starting:
                description: Starting replicas are idle and not Ready, and not stranded.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              starved:
                description: Starved is the part of Waiting that is worth moving replicas
                  for. It counts only where there is no Line.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              stranded:
                description: Stranded replicas are unavailable because a node is NotReady.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              strandedClaimed:
                description: StrandedClaimed is how many of those a Claim holds.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              undelivered:
                description: Undelivered says which dependencies are not on the member
                  as the hub has them.
                properties:
                  message:
                    description: Message names the object and the remedy.
                    maxLength: 1024
                    type: string
                  reason:
                    enum:
                    - SourceUnlabelled
                    - SourceMissing
                    - SourceRefused
                    - NameTaken
                    - DeliveryOff
                    - DeliveryFailed
                    type: string
                required:
                - message
                - reason
                type: object
              updated:
                description: Updated replicas are of the ordered revision.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              updatedReady:
                description: UpdatedReady is how many of those are Ready.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              waiting:
                description: Waiting is how many more replicas Claims here ask for,
                  without those that are Unsatisfiable.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              waitingLocal:
                description: WaitingLocal is the part of Waiting that Claims made
                  on the member ask for.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
