---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: members.atoll.dev
spec:
  group: atoll.dev
  names:
    categories:
    - atoll
    kind: Member
    listKind: MemberList
    plural: members
    singular: member
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Connected')].status
      name: Connected
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.readyNodes
      name: Ready
      type: integer
    - jsonPath: .spec.cordon
      name: Cordon
      type: boolean
    - jsonPath: .spec.drain
      name: Drain
      type: string
    - jsonPath: .status.agentVersion
      name: Agent
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Member is one member cluster. Its agent works in the hub namespace
          of the same name.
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
            default: {}
            description: Spec belongs to the hub's administrator, as the labels do.
            properties:
              cordon:
                default: false
                description: Cordon stops new replicas and new hub Claims from coming
                  here.
                type: boolean
              drain:
                default: None
                description: Drain Idle cordons and also moves idle replicas away.
                  Force treats claimed ones as lost too.
                enum:
                - None
                - Idle
                - Force
                type: string
              elastic:
                description: Elastic says that the cluster adds nodes for Pending
                  pods, so that it may get more than fits now.
                type: boolean
              forceAfter:
                description: ForceAfter has a drain, or the Member's deletion, act
                  as Force once it has lasted this long. Left out, it never does.
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration in ms, s, m or h, such as 90s or 24h
                  rule: self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$')
                    && duration(self) < duration('100000h')
              namespaceSelector:
                description: NamespaceSelector picks the hub namespaces whose Pools
                  may use this member. Left out, it picks all.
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
            type: object
          status:
            description: Status is what the hub knows of the member.
            properties:
              agentVersion:
                description: AgentVersion is the version of the member's agent.
                type: string
              conditions:
                description: Conditions are Connected and NodesReady, Drained during
                  a drain, and Unique while a second cluster is refused.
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
              delivery:
                description: Delivery says that the agent has delivery on, which dependencies,
                  Claim data and volumes need.
                type: boolean
              drain:
                description: Drain counts what is left on the member while it is drained
                  or deleted.
                properties:
                  claimedReplicas:
                    description: ClaimedReplicas leave when their Claims end, or at
                      once under Force.
                    format: int32
                    type: integer
                  idleReplicas:
                    description: IdleReplicas leave as their replacements become Ready
                      elsewhere.
                    format: int32
                    type: integer
                required:
                - claimedReplicas
                - idleReplicas
                type: object
              drainingSince:
                description: DrainingSince is when the hub saw the drain begin. The
                  spec's forceAfter counts from then.
                format: date-time
                type: string
              nodeLeases:
                description: NodeLeases says that the agent may read the nodes' Leases,
                  without which it suspects no node.
                type: boolean
              nodes:
                description: Nodes is the number of nodes last reported, without those
                  that have never been Ready.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              orphans:
                description: Orphans are shares on the member that this hub does not
                  know. They serve until they are deleted by hand.
                items:
                  description: Orphan is a share that the hub does not know, as after
                    the hub was restored or replaced.
                  properties:
                    claimed:
                      description: Claimed is how many of them are held.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    namespace:
                      description: Namespace is where its pods run.
                      maxLength: 63
                      type: string
                    pool:
                      description: Pool is the name of the Pool that it came from.
                      maxLength: 63
                      type: string
                    replicas:
                      description: Replicas is how many replicas it has.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    uid:
                      description: UID identifies the share.
                      maxLength: 64
                      type: string
                  required:
                  - claimed
                  - namespace
                  - pool
                  - replicas
                  - uid
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              readyNodes:
                description: ReadyNodes is how many of them were Ready.
                format: int32
                type: integer
              silence:
                description: Silence is set while the member is not Connected.
                properties:
                  leaseVersion:
                    description: LeaseVersion is the resourceVersion at which the
                      Lease stopped.
                    type: string
                  since:
                    description: Since is when the silence began, by the hub's clock.
                    format: date-time
                    type: string
                required:
                - leaseVersion
                - since
                type: object
              suspectedNodes:
                description: SuspectedNodes is how many of the Ready ones had not
                  renewed their Leases for some Pool's nodeSuspicionPeriod.
                format: int32
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters without dots, since
            it names a namespace
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
