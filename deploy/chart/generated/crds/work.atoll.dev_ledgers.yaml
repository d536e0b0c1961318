---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: ledgers.work.atoll.dev
spec:
  group: work.atoll.dev
  names:
    kind: Ledger
    listKind: LedgerList
    plural: ledgers
    singular: ledger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.page
      name: Page
      type: integer
    - jsonPath: .spec.term
      name: Term
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Ledger is one page of the record of a share's replicas and of who holds them.

          Replicas are numbered by serials that never repeat, a replica taking one for each of its pods. A page owns
          PageSerials of them, and lists the replicas whose first serial it owns. A replica whose serial is below Next and
          that is not listed has been removed, for good, unless a pod of it became busy before it could be deleted.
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
            description: LedgerSpec is the content of a page.
            properties:
              next:
                description: Next is above every serial that this page has recorded.
                format: int64
                type: integer
              page:
                description: Page is this page's number.
                format: int64
                type: integer
              replicas:
                description: Replicas is a JSON list ordered by serial, gzipped, in
                  base64.
                type: string
              retired:
                description: |-
                  Retired counts the pages just below this one that were deleted because their replicas had all been removed. Any
                  other page that is missing may have been lost.
                format: int64
                type: integer
              term:
                description: Term rises each time an agent opens the Ledger, which
                  makes the writes of any earlier one fail.
                format: int64
                type: integer
            required:
            - next
            - page
            - term
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
