---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: accesspoints.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: AccessPoint
    listKind: AccessPointList
    plural: accesspoints
    singular: accesspoint
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.service
      name: Service
      type: string
    - jsonPath: .spec.renewTime
      name: Renewed
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AccessPoint says how to reach one replica of the gateway, which
          writes it. Every user of the hub may read it.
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
            description: AccessPointSpec is a replica's key and the ways to it. A
              way may lead to any replica.
            properties:
              address:
                description: Address is the gateway's own URL, if it has one.
                type: string
              agents:
                description: Agents has the members whose agents are connected to
                  the replica.
                format: byte
                type: string
              authority:
                description: Authority holds the certificates, in PEM, that vouch
                  for the Address if the public ones do not.
                type: string
              key:
                description: Key is the public key that the replica proves itself
                  by.
                type: string
              namespace:
                description: Namespace and Service name the Service through which
                  the hub's API server reaches the gateway, if there is one.
                pattern: ^[-a-z0-9]*$
                type: string
              renewTime:
                description: RenewTime changes for as long as the replica lives. The
                  others delete an AccessPoint in which it has stopped.
                format: date-time
                type: string
              service:
                pattern: ^[-a-z0-9]*$
                type: string
            required:
            - key
            - renewTime
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
