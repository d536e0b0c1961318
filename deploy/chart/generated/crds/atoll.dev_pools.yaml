---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: pools.atoll.dev
spec:
  group: atoll.dev
  names:
    categories:
    - atoll
    kind: Pool
    listKind: PoolList
    plural: pools
    singular: pool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredReplicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .status.claimedReplicas
      name: Claimed
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Updated
      priority: 1
      type: integer
    - jsonPath: .status.unplacedReplicas
      name: Unplaced
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Pool keeps replicas of a pod, or of a group of pods in roles,
          spread over the members.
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
            description: Spec is what the Pool should be.
            properties:
              access:
                description: Access says what a holder may do through the gateway.
                  Left out, it may do nothing.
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
              buffer:
                description: Buffer makes the Pool follow demand, with idle replicas
                  kept warm on top of claimed and waiting ones.
                properties:
                  max:
                    description: Max is the most idle replicas that percent may ask
                      for. Left out, there is no limit.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  min:
                    description: Min is the least number of idle replicas. With 0,
                      replicas start cold for a waiting Claim.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  percent:
                    description: Percent of the claimed replicas raises min, up to
                      max.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  scaleDownDelay:
                    default: 1m
                    description: ScaleDownDelay is how long demand must stay lower
                      before the Pool shrinks.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in ms, s, m or h, such as 90s or
                        24h
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                        && duration(self) < duration('100000h')
                type: object
                x-kubernetes-validations:
                - fieldPath: .min
                  message: must not be above max
                  rule: '!has(self.max) || !has(self.min) || self.min <= self.max'
              claimData:
                description: ClaimData lets Claims put files into the pods that they
                  hold. Left out, a Claim can carry no data.
                properties:
                  mountPath:
                    description: MountPath is the folder, in every container of the
                      templates, that holds a file for each key.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute path below /, without a colon or
                        dots as a step, such as /run/atoll/claim
                      rule: self.matches('^(/[^/:]+)+/?$') && !self.matches('/[.][.]?(/|$)')
                required:
                - mountPath
                type: object
              claims:
                description: Claims sets rules for this Pool's Claims, and lets other
                  namespaces make them.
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
                description: Deliver lists objects of this namespace to deliver to
                  the members, besides those that the templates name. Pods wait for
                  them.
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
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                x-kubernetes-list-type: map
              failover:
                default: {}
                description: Failover says when replicas leave a failing member, and
                  when they return.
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
              gang:
                description: Gang makes each replica a gang for Volcano or Kueue.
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
              keepFinished:
                description: KeepFinished is how long a pod that has ended stays for
                  its logs. A member keeps the latest 20. Left out, none stays.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration in ms, s, m or h, such as 90s or 24h
                  rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                    && duration(self) < duration('100000h')
              maxReplicas:
                description: MaxReplicas caps the size. It is required with a buffer.
                  No bind exceeds it, though a move may run more idle pods for a while.
                format: int32
                maximum: 100000
                minimum: 0
                type: integer
              overrides:
                description: Overrides patch the pod templates for some members, in
                  order.
                items:
                  description: Override patches pod templates on the members that
                    it selects.
                  properties:
                    patch:
                      description: Patch is a strategic merge patch on the pod template,
                        and on the worker template.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    role:
                      description: Role limits the patch to one role. Left out, it
                        applies to every role.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    selector:
                      description: Selector picks members by label. Left out, it picks
                        all.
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
                  - patch
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              placement:
                default: {}
                description: Placement says how replicas are divided over the members.
                properties:
                  memberSelector:
                    description: MemberSelector picks members by label. Left out,
                      it picks every member that admits this namespace.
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
                  ocmPlacement:
                    description: OCMPlacement names an Open Cluster Management Placement
                      in this namespace that must select a member too.
                    maxLength: 63
                    type: string
                  preferences:
                    description: Preferences set weights, tiers and bounds. The first
                      match applies; without one a member has weight 1 and tier 0.
                    items:
                      description: Preference sets the weight, tier and bounds of
                        each member that it selects.
                      properties:
                        maxReplicas:
                          description: MaxReplicas is the most that each such member
                            gets.
                          format: int32
                          maximum: 100000
                          minimum: 0
                          type: integer
                        minReplicas:
                          description: MinReplicas is the least that each such member
                            gets, as far as it has room and the Pool has replicas.
                          format: int32
                          maximum: 100000
                          minimum: 0
                          type: integer
                        selector:
                          description: Selector picks members by label. Left out,
                            it picks all.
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
                        tier:
                          description: 'Tier orders members: a tier is used only when
                            the lower ones are full, and is emptied before them.'
                          format: int32
                          maximum: 1000000
                          minimum: 0
                          type: integer
                        weight:
                          default: 1
                          description: Weight is the member's part of its tier. With
                            0 it gets only its minimum and what Claims wait for there.
                          format: int32
                          maximum: 1000000
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .minReplicas
                        message: must not be above maxReplicas
                        rule: '!has(self.minReplicas) || !has(self.maxReplicas) ||
                          self.minReplicas <= self.maxReplicas'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  spreadBy:
                    description: SpreadBy names a Member label. Within a tier, replicas
                      go evenly over its values first.
                    maxLength: 317
                    type: string
                  strategy:
                    default: Weighted
                    description: Strategy Weighted divides by weight, Capacity in
                      proportion to room, and Packed uses the fewest members.
                    enum:
                    - Weighted
                    - Capacity
                    - Packed
                    type: string
                type: object
              recovery:
                default: {}
                description: Recovery says how a member repairs a replica.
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
                default: Delete
                description: 'Recycle says what becomes of a released replica: Delete
                  replaces it, Reuse hands it out again as it is.'
                enum:
                - Delete
                - Reuse
                type: string
              replicas:
                default: 1
                description: Replicas counts claimed ones too. It is the Pool's size,
                  or its floor when there is a buffer.
                format: int32
                maximum: 100000
                minimum: 0
                type: integer
              roles:
                description: Roles makes each replica a group of pods, all on one
                  member.
                items:
                  description: Role is one kind of pod in a group. Each of its instances
                    is an entry pod and its workers.
                  properties:
                    instances:
                      default: 1
                      description: Instances is the number of instances in each replica.
                        A change adds or removes instances in place.
                      format: int32
                      maximum: 512
                      minimum: 1
                      type: integer
                    minAvailable:
                      description: MinAvailable instances must be Ready for the replica
                        to be available. Left out, all must be.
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
                      description: VolumeClaimTemplates are added to the Pool's for
                        this role's pods. One of the same name takes the place of
                        the Pool's.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    workerTemplate:
                      description: WorkerTemplate is the workers' template. Left out,
                        they use template.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    workers:
                      default: 0
                      description: Workers is the number of pods in an instance besides
                        its entry pod.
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
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: 'a replica may have at most 512 pods: lower instances or
                    workers'
                  rule: self.map(r, r.instances * (1 + r.workers)).sum() <= 512
                - message: startsAfter must name other roles of this Pool
                  rule: self.all(r, !has(r.startsAfter) || r.startsAfter.all(n, n
                    != r.name && self.exists(o, o.name == n)))
              rollout:
                default: {}
                description: Rollout paces the replacement of idle replicas after
                  a template changes.
                properties:
                  maxMembers:
                    description: MaxMembers is how many members may update at once.
                      Left out, all may.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: 'MaxSurge is how many extra replicas may run across
                      the fleet: a number, or a percentage of the idle ones rounded
                      up.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 100000 or a percentage up
                        to 100%
                      rule: 'type(self) == int ? self >= 0 && self <= 100000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: 'MaxUnavailable is how many idle replicas may be
                      unavailable across the fleet: a number, or a percentage rounded
                      down.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 100000 or a percentage up
                        to 100%
                      rule: 'type(self) == int ? self >= 0 && self <= 100000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  paused:
                    description: Paused stops the replacement of replicas. Scaling,
                      repair and failover go on.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - fieldPath: .maxSurge
                  message: maxSurge and maxUnavailable must not both be zero
                  rule: '!(has(self.maxUnavailable) && has(self.maxSurge) && string(self.maxUnavailable)
                    in [''0'', ''0%''] && string(self.maxSurge) in [''0'', ''0%''])'
              schedules:
                description: Schedules change the size or the buffer by the clock.
                  The first that is active applies.
                items:
                  description: Schedule changes a Pool's size or buffer at some times.
                    It replaces only the fields that it gives.
                  properties:
                    buffer:
                      description: Buffer is laid over the Pool's.
                      properties:
                        max:
                          description: Max takes the place of the buffer's.
                          format: int32
                          maximum: 100000
                          minimum: 0
                          type: integer
                        min:
                          description: Min takes the place of the buffer's, and raises
                            a lower max of the Pool's.
                          format: int32
                          maximum: 100000
                          minimum: 0
                          type: integer
                        percent:
                          description: Percent takes the place of the buffer's.
                          format: int32
                          maximum: 1000
                          minimum: 0
                          type: integer
                        scaleDownDelay:
                          description: ScaleDownDelay takes the place of the buffer's.
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration in ms, s, m or h, such as
                              90s or 24h
                            rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                              && duration(self) < duration('100000h')
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .min
                        message: must not be above max
                        rule: '!has(self.max) || !has(self.min) || self.min <= self.max'
                    duration:
                      description: Duration is how long the schedule is active after
                        each start.
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of at least 1s, in ms, s, m or
                          h, such as 90s or 24h
                        rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$')
                          && duration(self) >= duration('1s') && duration(self) <
                          duration('100000h')
                    name:
                      description: Name is unique in the Pool.
                      maxLength: 63
                      minLength: 1
                      type: string
                    replicas:
                      description: Replicas takes the place of the Pool's.
                      format: int32
                      maximum: 100000
                      minimum: 0
                      type: integer
                    start:
                      description: Start is a cron expression of five fields, such
                        as "0 8 * * 1-5". The hub checks it, and reports a mistake
                        as InvalidSchedule.
                      maxLength: 256
                      type: string
                    timeZone:
                      description: TimeZone names the zone of start, such as Europe/Berlin.
                        Left out, it is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - name
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: set replicas or buffer, or the schedule would change
                      nothing
                    rule: has(self.replicas) || has(self.buffer)
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: give each schedule a name of its own
                  rule: self.all(s, self.exists_one(o, o.name == s.name))
              template:
                description: Template is the pod template of a single-pod replica.
                  The hub checks it, and reports a mistake as InvalidTemplate.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              volumeClaimTemplates:
                description: VolumeClaimTemplates gives each pod a PersistentVolumeClaim
                  for each entry, which outlives the pod and goes with the replica.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - fieldPath: .template
              message: set template, or roles for a group of pods
              reason: FieldValueRequired
              rule: has(self.template) || has(self.roles)
            - fieldPath: .roles
              message: set either template or roles, not both
              reason: FieldValueForbidden
              rule: '!(has(self.template) && has(self.roles))'
            - fieldPath: .maxReplicas
              message: a Pool with a buffer needs maxReplicas
              reason: FieldValueRequired
              rule: '!has(self.buffer) || has(self.maxReplicas)'
            - fieldPath: .maxReplicas
              message: must be at least replicas
              rule: '!has(self.maxReplicas) || self.maxReplicas >= self.replicas'
            - fieldPath: .maxReplicas
              message: a Pool whose schedules have a buffer needs maxReplicas
              reason: FieldValueRequired
              rule: '!has(self.schedules) || has(self.maxReplicas) || self.schedules.all(s,
                !has(s.buffer))'
            - fieldPath: .maxReplicas
              message: must be at least the replicas of each schedule
              rule: '!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s,
                !has(s.replicas) || s.replicas <= self.maxReplicas)'
          status:
            default:
              observedGeneration: 0
            description: Status is what the members report, added up by the hub.
            properties:
              activeSchedule:
                description: ActiveSchedule names the schedule that applies now, if
                  one does.
                type: string
              availableReplicas:
                description: AvailableReplicas are Ready and idle.
                format: int32
                type: integer
              busyReplicas:
                description: BusyReplicas is how many of the claimed ones have a pod
                  that is labelled busy.
                format: int32
                type: integer
              claimedReplicas:
                description: ClaimedReplicas are held by Claims, or busy.
                format: int32
                type: integer
              conditions:
                description: Conditions are Ready, Placed and Progressing, Reconciling
                  or Stalled while they apply, and Delivered while it is false.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredReplicas:
                description: DesiredReplicas is the size that the Pool should have
                  now.
                format: int32
                type: integer
              lastFailure:
                description: LastFailure is the latest failure of a pod on any member.
                properties:
                  container:
                    description: Container is the container that ended, if one did.
                    type: string
                  exitCode:
                    description: ExitCode is that container's exit code.
                    format: int32
                    type: integer
                  member:
                    description: Member is where the pod ran.
                    type: string
                  pod:
                    description: Pod is the pod's name.
                    type: string
                  reason:
                    description: Reason is the kubelet's reason, or Atoll's cause
                      where the kubelet gave none.
                    type: string
                  time:
                    description: Time is when the agent saw it, by the member's clock.
                    format: date-time
                    type: string
                required:
                - member
                - pod
                - reason
                - time
                type: object
              members:
                description: Members has an entry for each member that may hold replicas
                  or still does.
                items:
                  description: PoolMember is one member's share of a Pool.
                  properties:
                    allowance:
                      description: Allowance is Atoll's own record of the member's
                        part of the Pool's limit on claimed replicas.
                      properties:
                        epoch:
                          description: Epoch rises with each fall.
                          format: int64
                          type: integer
                        replicas:
                          description: Replicas is the most that a bind may leave
                            claimed on the member.
                          format: int32
                          type: integer
                        reserved:
                          description: Reserved is what no other member may be allowed.
                            It stays above replicas until the member has acknowledged
                            a fall.
                          format: int32
                          type: integer
                      type: object
                    available:
                      description: Available replicas are Ready and idle.
                      format: int32
                      type: integer
                    claimed:
                      description: Claimed replicas, Ready or not.
                      format: int32
                      type: integer
                    desired:
                      description: Desired is the number of replicas that the member
                        should have.
                      format: int32
                      type: integer
                    lost:
                      description: Lost replicas are on nodes that are NotReady, or
                        were last seen before the member fell silent.
                      format: int32
                      type: integer
                    lostClaimed:
                      description: LostClaimed is how many of the lost replicas are
                        claimed.
                      format: int32
                      type: integer
                    message:
                      description: Message gives the reason in full, with the remedy.
                      type: string
                    name:
                      description: Name is the Member's name.
                      type: string
                    ready:
                      description: Ready replicas, claimed or not.
                      format: int32
                      type: integer
                    reason:
                      description: Reason says why the member holds less than it otherwise
                        would.
                      type: string
                    starting:
                      description: Starting replicas are idle and not Ready, on nodes
                        that are Ready or on none yet.
                      format: int32
                      type: integer
                    waitingLocal:
                      description: WaitingLocal is how many replicas the Claims that
                        were made on the member itself wait for.
                      format: int32
                      type: integer
                  required:
                  - claimed
                  - desired
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              moves:
                description: Moves are the latest moves of replicas between members,
                  oldest first.
                items:
                  description: Move records that replicas left one member for another.
                  properties:
                    from:
                      description: From is the member that gave the replicas up.
                      type: string
                    reason:
                      description: Reason is the cause.
                      type: string
                    replicas:
                      description: Replicas is how many moved.
                      format: int32
                      type: integer
                    time:
                      description: Time is when the hub decided it.
                      format: date-time
                      type: string
                    to:
                      description: To is the member that took them.
                      type: string
                  required:
                  - from
                  - reason
                  - replicas
                  - time
                  - to
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas are Ready, claimed or not.
                format: int32
                type: integer
              replicas:
                description: Replicas exist, Ready or not.
                format: int32
                type: integer
              selector:
                description: Selector matches the Pool's pods on the members.
                type: string
              unplacedReplicas:
                description: UnplacedReplicas fit on no member.
                format: int32
                type: integer
              updatedReplicas:
                description: UpdatedReplicas are built from the current templates.
                format: int32
                type: integer
              waitingReplicas:
                description: WaitingReplicas are asked for by Claims that could be
                  served but are not yet.
                format: int32
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters, since it becomes a
            label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
