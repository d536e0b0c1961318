---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: memberreports.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: MemberReport
    listKind: MemberReportList
    plural: memberreports
    singular: memberreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .report.nodes
      name: Nodes
      type: integer
    - jsonPath: .report.readyNodes
      name: Ready
      type: integer
    - jsonPath: .report.agentVersion
      name: Agent
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MemberReport is an agent's account of its member's nodes. The
          agent writes all of it.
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
          report:
            description: Report is the content of a MemberReport.
            properties:
              agentVersion:
                maxLength: 64
                type: string
              delivery:
                description: Delivery says that the agent has delivery on.
                type: boolean
              extended:
                description: Extended names the extended resources that some node
                  has, whether or not any is free.
                items:
                  description: ResourceName is the name identifying various resources
                    in a ResourceList.
                  maxLength: 317
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              groups:
                description: Groups hold the free resources of the Ready, schedulable
                  nodes, without those that every share suspects.
                items:
                  description: NodeGroup is a set of nodes with the same labels and
                    taints.
                  properties:
                    free:
                      items:
                        description: FreeNodes is a number of nodes that each have
                          at least these resources free.
                        properties:
                          nodes:
                            description: Count is a number of replicas or nodes that
                              an agent reports.
                            format: int32
                            maximum: 1000000
                            minimum: 0
                            type: integer
                          resources:
                            additionalProperties:
                              format: int64
                              type: integer
                            description: Resources has CPU in millicores, and everything
                              else, pod slots included, in its own unit.
                            maxProperties: 16
                            type: object
                        required:
                        - nodes
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      maxProperties: 64
                      type: object
                    taints:
                      items:
                        description: Taint is a node taint that keeps pods away.
                        properties:
                          effect:
                            enum:
                            - NoSchedule
                            - NoExecute
                            type: string
                          key:
                            maxLength: 317
                            type: string
                          value:
                            maxLength: 63
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - free
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              nodeLeases:
                description: NodeLeases says that the agent may read the nodes' Leases.
                type: boolean
              nodes:
                description: Count is a number of replicas or nodes that an agent
                  reports.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              omittedLabels:
                description: OmittedLabels are keys that were left out of the groups
                  to bound the report. Their values are unknown, not absent.
                items:
                  maxLength: 317
                  type: string
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              orphans:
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
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              placed:
                description: Placed counts, for each share, the replicas whose requests
                  are already taken out of the free resources.
                items:
                  description: PlacedShare is a number of a share's replicas.
                  properties:
                    replicas:
                      description: Count is a number of replicas or nodes that an
                        agent reports.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    shard:
                      description: Shard is the UID of the share's PoolShard.
                      maxLength: 64
                      type: string
                  required:
                  - replicas
                  - shard
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              preempting:
                description: Preempting counts, for each share that could preempt
                  pods, how many more replicas would fit if it did.
                items:
                  description: PlacedShare is a number of a share's replicas.
                  properties:
                    replicas:
                      description: Count is a number of replicas or nodes that an
                        agent reports.
                      format: int32
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    shard:
                      description: Shard is the UID of the share's PoolShard.
                      maxLength: 64
                      type: string
                  required:
                  - replicas
                  - shard
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-type: atomic
              readyNodes:
                description: Count is a number of replicas or nodes that an agent
                  reports.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              suspectedNodes:
                description: SuspectedNodes counts the Ready nodes that some share
                  suspects.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
            required:
            - agentVersion
            - nodes
            - readyNodes
            type: object
            x-kubernetes-map-type: atomic
        required:
        - report
        type: object
        x-kubernetes-validations:
        - message: a member has one report, named atoll-agent
          rule: self.metadata.name == 'atoll-agent'
    served: true
    storage: true
    subresources: {}
