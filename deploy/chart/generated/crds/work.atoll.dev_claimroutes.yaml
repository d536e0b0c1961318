---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: claimroutes.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: ClaimRoute
    listKind: ClaimRouteList
    plural: claimroutes
    singular: claimroute
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.claim.name
      name: Claim
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .spec.epoch
      name: Epoch
      type: integer
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClaimRoute is a hub Claim's request to one member.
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
              claim:
                description: ClaimRef identifies a Claim.
                properties:
                  created:
                    description: Created is the Claim's creation time, which is its
                      place in line.
                    format: int64
                    type: integer
                  name:
                    type: string
                  namespace:
                    description: Namespace is set if it is not the Pool's.
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - created
                - name
                - uid
                type: object
              data:
                description: Data is the Claim's, as of its generation DataGeneration.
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
              dataGeneration:
                format: int64
                type: integer
              epoch:
                description: Epoch is the Claim's epoch that last changed it.
                format: int64
                type: integer
              inherits:
                description: Inherits is how the names of the routes begin that the
                  Claim had before it was restored. Their replicas become this one's.
                type: string
              keep:
                description: Keep names the replicas that the Claim shows, when the
                  route is lowered. Others are released first.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              onLoss:
                description: LossPolicy says what a Claim does when it loses a pod.
                enum:
                - Rebind
                - Fail
                type: string
              paused:
                description: Paused has the member bind no more to this route, which
                  is about to move.
                type: boolean
              podMetadata:
                description: PodMetadata is put on a Claim's pods. Keys under atoll.dev/
                  are refused.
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
                description: PoolRef identifies a Pool.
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
              preempt:
                description: Preempt lets the member evict for this route.
                type: boolean
              priority:
                format: int32
                type: integer
              replicas:
                description: Replicas is how many to hold, completed ones included.
                format: int32
                type: integer
              shard:
                description: Shard is the UID of the PoolShard to serve from.
                type: string
              since:
                description: Since is the Claim's epoch that opened the route.
                format: int64
                type: integer
              together:
                type: boolean
            required:
            - claim
            - epoch
            - pool
            - replicas
            - shard
            - since
            type: object
            x-kubernetes-map-type: atomic
          status:
            description: Status is written by the agent.
            properties:
              cause:
                description: Cause is how a pod of the first of those has failed,
                  if one has.
                maxLength: 1024
                type: string
              completed:
                description: Completed names the replicas whose pods all succeeded.
                items:
                  maxLength: 63
                  type: string
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              disruption:
                description: Disruption warns of a planned loss.
                properties:
                  at:
                    description: At is the deadline, if there is one.
                    format: int64
                    maximum: 100000000000000
                    minimum: 0
                    type: integer
                  message:
                    maxLength: 1024
                    type: string
                  reason:
                    enum:
                    - NodeCordoned
                    - NodeGoing
                    - MemberDraining
                    type: string
                required:
                - message
                - reason
                type: object
              lastLoss:
                description: LastLoss explains the latest loss on this route.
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
              message:
                maxLength: 1024
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the request that
                  this answers.
                format: int64
                type: integer
              reason:
                description: Reason says why the route is short.
                enum:
                - PoolNotFound
                - PoolExhausted
                - Starting
                - NoEligibleMember
                - Unsatisfiable
                - Preempting
                type: string
              refusal:
                description: Refusal is why a pod lacks the Claim's podMetadata.
                maxLength: 1024
                type: string
              replicas:
                description: Replicas are granted, in the order they were bound.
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
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              retired:
                description: Retired names pods that went with an instance which the
                  Pool's user removed. They are no loss.
                items:
                  maxLength: 253
                  type: string
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              term:
                description: Term is the term of the Ledger that the answer was read
                  from.
                format: int64
                type: integer
              unavailable:
                description: Unavailable names the first of the granted replicas that
                  are under repair.
                items:
                  maxLength: 63
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              undelivered:
                description: Undelivered is why a pod lacks some of the Claim's data.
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
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
