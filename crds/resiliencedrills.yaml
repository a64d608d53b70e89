# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resiliencedrills.lastcall.dev
spec:
  group: lastcall.dev
  names:
    kind: ResilienceDrill
    plural: resiliencedrills
    singular: resiliencedrill
    shortNames:
    - rd
    categories:
    - lastcall
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Workload
      type: string
      jsonPath: .spec.workload.name
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Verdict
      type: string
      jsonPath: .status.verdict
    - name: Requests
      type: integer
      jsonPath: .status.requests
    - name: Dropped
      type: integer
      jsonPath: .status.dropped
    - name: Cause
      type: string
      jsonPath: .status.cause
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: 'One drill: a restart under load that counts dropped requests. Deleting it stops it.'
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              path:
                maxLength: 2048
                pattern: ^/[!-~]*$
                type: string
                description: The path to GET; / if unset. The workload's annotation lastcall.dev/drill-path overrides
                  it.
              slowPath:
                maxLength: 2048
                pattern: ^/[!-~]*$
                type: string
                description: A path for long requests, sent beside the quick ones.
              protocol:
                enum:
                - grpc
                - http
                - http2
                - sse
                - websocket
                type: string
                description: 'Unset: taken from the Service port. gRPC calls the health check, unless the workload
                  names a method.'
              service:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: The Service to send to, where several select the workload.
              port:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: The Service port's name, or its number in quotes, where there are several.
              rate:
                default: 100
                description: Requests per second in all. A drill above the installation's cap is refused.
                maximum: 200000
                minimum: 1
                type: integer
              maxDropped:
                default: 0
                description: How many dropped requests are allowed.
                maximum: 1000000000
                minimum: 0
                type: integer
              timeoutSeconds:
                maximum: 43200
                minimum: 1
                type: integer
                description: 'A drill that is not over after this long is inconclusive. Unset: the installation''s
                  cap.'
              disruption:
                default: restart
                description: Restart every pod or evict one. The operator sets `deploy` where it only measures a
                  real deploy.
                enum:
                - restart
                - evict
                - deploy
                type: string
              copy:
                default: false
                description: Drill a private copy of the workload, and touch no live pod. A copy is always restarted
                  whole.
                type: boolean
              workload:
                properties:
                  kind:
                    default: Deployment
                    description: The workload's kind.
                    enum:
                    - Deployment
                    - StatefulSet
                    - DaemonSet
                    - Rollout
                    type: string
                  name:
                    description: The workload's name, in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
                description: 'The workload. It needs the annotation `lastcall.dev/drill: allowed`, or `drill-copy`
                  for a copy.'
              demo:
                properties:
                  fault:
                    default: none
                    description: How the demo misbehaves when it is stopped.
                    enum:
                    - none
                    - exit-at-once
                    - close-listener
                    - ignore-sigterm
                    - close-database
                    - cut-keepalive
                    - ready-early
                    - drain-too-long
                    type: string
                type: object
                description: Drill the bundled demo, which the operator deploys in a namespace of its own and then
                  removes.
              startBy:
                format: date-time
                type: string
                description: A drill that is still waiting for its turn at this time is given up.
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-][01]\d:[0-5]\d)$
                x-kubernetes-validations:
                - message: must be a time
                  rule: self > timestamp('2000-01-01T00:00:00Z')
            type: object
            x-kubernetes-validations:
            - message: set either workload or demo
              rule: has(self.workload) != has(self.demo)
            - message: 'a drill cannot be changed: create another'
              rule: self == oldSelf
            description: What to drill, and how. It cannot be changed.
          status:
            properties:
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until the operator has seen the object.
                type: integer
              conditions:
                description: The object's state, as kstatus and `kubectl wait` read it.
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word for programs.
                      type: string
                    message:
                      default: ''
                      description: Why, for people.
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation that the condition describes.
                    lastTransitionTime:
                      format: date-time
                      type: string
                      description: When `status` last changed.
                  required:
                  - type
                  - status
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              phase:
                default: Pending
                description: How far the drill is. Nothing is restarted before Disrupting is stored.
                enum:
                - Pending
                - Checking
                - Baseline
                - Disrupting
                - Following
                - Settling
                - Finished
                type: string
              verdict:
                enum:
                - pass
                - fail
                - inconclusive
                type: string
                description: Set once the drill is finished.
              message:
                type: string
                description: Why the drill waits, or why its verdict is what it is.
              requests:
                type: integer
                description: Requests sent.
              dropped:
                type: integer
                description: Requests dropped.
              cause:
                type: string
                description: The cause of most drops; see `lastcall explain`.
              startedAt:
                format: date-time
                type: string
                description: When the drill got its turn.
              finishedAt:
                format: date-time
                type: string
                description: When the drill ended.
              result:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: What `lastcall drill -o json` prints, with fewer samples. `lastcall report` renders
                  it.
            type: object
            description: Progress and result.
            default:
              observedGeneration: -1
        required:
        - spec
        type: object
