---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: claims.atoll.dev
spec:
  group: atoll.dev
  names:
    categories:
    - atoll
    kind: Claim
    listKind: ClaimList
    plural: claims
    singular: claim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.replicas
      name: Wanted
      type: integer
    - jsonPath: .status.boundReplicas
      name: Bound
      type: integer
    - jsonPath: .status.lostReplicas
      name: Lost
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.expiresAt
      name: Expires
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Claim is the exclusive use of some of a Pool's replicas, until it is deleted or expires. On the hub it draws on the
          whole fleet. On a member it draws on that member's share, with or without the hub.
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
            description: Spec is what the Claim asks for. Only replicas, releaseFirst,
              ttl, maxLosses and data may change.
            properties:
              bindTimeout:
                description: BindTimeout fails the Claim if it is not fully bound
                  this long after its creation. Left out, there is no limit.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration in ms, s, m or h, such as 90s or 24h
                  rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                    && duration(self) < duration('100000h')
              data:
                description: Data appears as files in the pods while they are held,
                  if the Pool has claimData.
                properties:
                  secretName:
                    description: |-
                      SecretName names a Secret of at most 512 KiB in the Claim's namespace, labelled atoll.dev/deliver: "true". Values take
                      the place of its keys of the same name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  values:
                    additionalProperties:
                      description: DataValue is the content of one file.
                      maxLength: 65536
                      type: string
                    description: Values are at most 64 files, of 64 KiB in all. Whoever
                      can read the Claim can read them.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: 'keys become file names: use letters, digits, ''-'',
                        ''_'' and ''.'', and do not begin with two dots'
                      rule: self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k
                        != '.' && !k.startsWith('..'))
                    - message: 'may take 64 KiB in all: move larger values to a Secret,
                        and name it in secretName'
                      rule: self.map(k, size(bytes(self[k]))).sum() <= 65536
                type: object
              idleTimeout:
                description: |-
                  IdleTimeout expires a bound Claim that has had no traffic through the gateway for this long. Left out, there is no limit.
                  It can be removed later, but not added or changed.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s, in ms, s, m or h, such
                    as 90s or 24h
                  rule: self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$')
                    && duration(self) >= duration('1s') && duration(self) < duration('100000h')
              maxLosses:
                description: MaxLosses fails the Claim when its lostReplicas passes
                  this. Left out, there is no limit.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              memberSelector:
                description: MemberSelector limits the Claim to members with these
                  labels. A Claim made on a member that does not match waits.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              onLoss:
                default: Rebind
                description: OnLoss Rebind takes a warm replica in place of a lost
                  one. With Fail, any lost pod ends the Claim.
                enum:
                - Rebind
                - Fail
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              podMetadata:
                description: PodMetadata is put on the pods while they are held.
                properties:
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of an annotation.
                      maxLength: 2048
                      type: string
                    default: {}
                    description: 'Annotations to add: at most 32, with values of up
                      to 2,048 characters.'
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'keys under atoll.dev/ belong to Atoll: use another
                        prefix'
                      rule: self.all(k, !k.startsWith('atoll.dev/') && !k.contains('.atoll.dev/'))
                    - message: keys must be valid annotation keys, such as team or
                        example.com/team
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && size(k) <= 253)
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    default: {}
                    description: 'Labels to add: at most 32.'
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'keys under atoll.dev/ belong to Atoll: use another
                        prefix'
                      rule: self.all(k, !k.startsWith('atoll.dev/') && !k.contains('.atoll.dev/'))
                    - message: keys must be valid label keys, such as team or example.com/team
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && size(k) <= 253)
                type: object
              pool:
                description: Pool names a Pool. It need not exist yet.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              poolNamespace:
                default: ""
                description: PoolNamespace is the Pool's namespace. Left out, it is
                  the Claim's own. Only a Claim on the hub may name another.
                maxLength: 63
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              preemptionPolicy:
                default: Never
                description: PreemptionPolicy PreemptLowerPriority takes replicas
                  from Claims of lower priority when the Pool cannot grow.
                enum:
                - Never
                - PreemptLowerPriority
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              priority:
                default: 0
                description: 'Priority orders waiting Claims: higher is served first,
                  then older.'
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              releaseFirst:
                description: ReleaseFirst names the replicas to give up when replicas
                  is lowered. Otherwise the newest go.
                items:
                  maxLength: 63
                  type: string
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              replicas:
                default: 1
                description: Replicas is how many to hold. Their pods may number at
                  most 2,000.
                format: int32
                maximum: 2000
                minimum: 1
                type: integer
              together:
                default: false
                description: Together takes all replicas at once from one member,
                  or none.
                type: boolean
                x-kubernetes-validations:
                - message: 'cannot change: create a new Claim'
                  rule: self == oldSelf
              ttl:
                description: TTL expires the Claim this long after its first bind.
                  Raise it to extend the Claim. Left out, only the Pool's rules limit
                  it.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration in ms, s, m or h, such as 90s or 24h
                  rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                    && duration(self) < duration('100000h')
            required:
            - pool
            type: object
            x-kubernetes-validations:
            - fieldPath: .bindTimeout
              message: 'cannot change: create a new Claim'
              rule: has(self.bindTimeout) == has(oldSelf.bindTimeout) && (!has(self.bindTimeout)
                || duration(self.bindTimeout) == duration(oldSelf.bindTimeout))
            - fieldPath: .idleTimeout
              message: 'can only be removed: create a new Claim'
              rule: '!has(self.idleTimeout) || has(oldSelf.idleTimeout) && duration(self.idleTimeout)
                == duration(oldSelf.idleTimeout)'
            - fieldPath: .podMetadata
              message: 'cannot change: create a new Claim'
              rule: has(self.podMetadata) == has(oldSelf.podMetadata) && (!has(self.podMetadata)
                || self.podMetadata == oldSelf.podMetadata)
            - fieldPath: .memberSelector
              message: 'cannot change: create a new Claim'
              rule: has(self.memberSelector) == has(oldSelf.memberSelector) && (!has(self.memberSelector)
                || self.memberSelector == oldSelf.memberSelector)
          status:
            description: Status is what the Claim holds.
            properties:
              boundAt:
                description: BoundAt is when the first replica was bound.
                format: date-time
                type: string
              boundReplicas:
                description: BoundReplicas is the number of replicas held.
                format: int32
                type: integer
              completed:
                description: Completed names the completed replicas.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              completedReplicas:
                description: CompletedReplicas is the number of replicas whose pods
                  all succeeded. They are not replaced.
                format: int32
                type: integer
              conditions:
                description: Conditions holds Ready, whose reason says why a Claim
                  is not Bound. MetadataApplied and DataDelivered are present while
                  they are false, and Disruption while it is true.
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
              disruptionAt:
                description: DisruptionAt is when replicas will be taken, if the condition
                  Disruption has a deadline.
                format: date-time
                type: string
              expiresAt:
                description: ExpiresAt is when ttl runs out.
                format: date-time
                type: string
              finishedAt:
                description: FinishedAt is when the Claim reached a final phase.
                format: date-time
                type: string
              lastLoss:
                description: LastLoss explains the latest rise of lostReplicas.
                properties:
                  message:
                    description: Message names the replica and the cause.
                    maxLength: 1024
                    type: string
                  reason:
                    description: Reason is ReplicaLost, Preempted or MemberUnreachable.
                    enum:
                    - ReplicaLost
                    - Preempted
                    - MemberUnreachable
                    type: string
                required:
                - message
                - reason
                type: object
              lostReplicas:
                description: LostReplicas rises each time a replica is lost, or loses
                  a pod and with it an address. It never falls.
                format: int32
                type: integer
              namespaceLimit:
                description: NamespaceLimit is the most replicas that the Pool lets
                  this namespace hold at once, if it sets a limit.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Phase is Pending, Bound, Degraded (was fully bound, is now short or under repair), or the final Completed,
                  Failed or Expired.
                enum:
                - Pending
                - Bound
                - Degraded
                - Completed
                - Failed
                - Expired
                type: string
              replicas:
                description: Replicas are the replicas held, in the order they were
                  bound.
                items:
                  description: BoundReplica is a replica that a Claim holds.
                  properties:
                    member:
                      description: Member is where it runs.
                      maxLength: 63
                      type: string
                    name:
                      description: Name is the replica's name, which its pods carry
                        in the label atoll.dev/replica.
                      maxLength: 63
                      type: string
                    pods:
                      description: Pods are those of its pods that have been Ready
                        and are not lost.
                      items:
                        description: BoundPod is one pod of a held replica.
                        properties:
                          ip:
                            description: IP is the pod's address.
                            maxLength: 45
                            type: string
                          name:
                            description: Name is the pod's name on the member, in
                              the Pool's namespace.
                            maxLength: 253
                            type: string
                          role:
                            description: Role is the pod's role.
                            maxLength: 63
                            type: string
                        required:
                        - ip
                        - name
                        - role
                        type: object
                      maxItems: 512
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - member
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              source:
                description: Source is Atoll's own record of where the replicas come
                  from. It keeps a former leader from undoing its successor.
                properties:
                  epoch:
                    description: Epoch rises with each change of routes on the hub,
                      and is the Ledger's term on a member.
                    format: int64
                    type: integer
                  former:
                    description: Former is the UID that the Claim had before atoll
                      restore gave it back its replicas.
                    type: string
                  routes:
                    description: Routes are the requests to members that are in force.
                      Only a hub Claim has them.
                    items:
                      description: Route is a hub Claim's request to one member.
                      properties:
                        epoch:
                          description: Epoch is the epoch that last changed it.
                          format: int64
                          type: integer
                        member:
                          description: Member is the member asked.
                          type: string
                        paused:
                          description: Paused has the member bind no more, since the
                            route is about to move.
                          type: boolean
                        preempt:
                          description: Preempt lets the member evict for this Claim.
                          type: boolean
                        replicas:
                          description: Replicas is how many the member is asked for,
                            completed ones included.
                          format: int32
                          type: integer
                        seen:
                          description: Seen is the resourceVersion of the member's
                            answer that this status shows.
                          type: string
                        since:
                          description: Since is the epoch that opened the route, and
                            names it.
                          format: int64
                          type: integer
                      required:
                      - epoch
                      - member
                      - replicas
                      - since
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  share:
                    description: Share is the share's name, on a member.
                    type: string
                  uid:
                    description: UID is the Pool's on the hub, and the share's on
                      a member.
                    type: string
                type: object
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
      status: {}
