# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drillrecords.lastcall.dev
spec:
  group: lastcall.dev
  names:
    kind: DrillRecord
    plural: drillrecords
    singular: drillrecord
    shortNames:
    - drec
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
      jsonPath: .status.workload.name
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
    - name: Drilled
      type: date
      jsonPath: .status.finishedAt
    schema:
      openAPIV3Schema:
        description: What the operator's and the CLI's drills have shown of a workload. Deleted with the workload.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          status:
            description: The evidence. It is in the status, so that a user who may only create objects cannot forge
              it.
            properties:
              template:
                description: A digest of the template of the pods that were stopped, without the restart annotation.
                type: string
              routes:
                description: A digest of the Services, Ingresses and HTTPRoutes that led to them.
                type: string
              drill:
                description: The ResilienceDrill, which may since have been deleted, or the run of `lastcall drill`.
                type: string
              finishedAt:
                description: A pass expires 30 days after this. A failure stays until a drill proves its check.
                format: date-time
                type: string
              requests:
                description: Requests sent.
                type: integer
              dropped:
                description: Requests dropped.
                type: integer
              cause:
                type: string
                description: Why it failed.
              fix:
                type: string
                description: What to do about that cause.
              disruption:
                default: restart
                description: What stopped the pods.
                enum:
                - restart
                - evict
                - trigger
                - deploy
                type: string
              ofCopy:
                default: false
                description: Whether a private copy was drilled, and not the live pods.
                type: boolean
              slowPath:
                default: false
                description: Whether long requests were sent too.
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
                description: The workload that was drilled.
              verdict:
                description: An inconclusive drill is not recorded.
                enum:
                - pass
                - fail
                type: string
              coveredEveryRoute:
                description: Whether every route had load through a whole restart, at 20 requests/s or more, with
                  no drop.
                type: boolean
              checks:
                description: What drills have shown of each check. A drill replaces only those that it measured.
                items:
                  properties:
                    check:
                      description: Such as `finishes-requests`.
                      type: string
                    state:
                      description: '`not-measured`, unless the drill has evidence either way.'
                      enum:
                      - proven
                      - violated
                      - not-measured
                      type: string
                    route:
                      type: string
                      description: The route that it is about, or the only one on which its violation showed.
                    reason:
                      description: Why it has this state, as a name for programs. For a violation, the cause.
                      type: string
                    detail:
                      description: The same as a sentence.
                      type: string
                    run:
                      description: The drill that measured it.
                      properties:
                        template:
                          description: A digest of the template of the pods that were stopped, without the restart
                            annotation.
                          type: string
                        routes:
                          description: A digest of the Services, Ingresses and HTTPRoutes that led to them.
                          type: string
                        drill:
                          description: The ResilienceDrill, which may since have been deleted, or the run of `lastcall
                            drill`.
                          type: string
                        finishedAt:
                          description: A pass expires 30 days after this. A failure stays until a drill proves its
                            check.
                          format: date-time
                          type: string
                        requests:
                          description: Requests sent.
                          type: integer
                        dropped:
                          description: Requests dropped.
                          type: integer
                        cause:
                          type: string
                          description: Why it failed.
                        fix:
                          type: string
                          description: What to do about that cause.
                        disruption:
                          default: restart
                          description: What stopped the pods.
                          enum:
                          - restart
                          - evict
                          - trigger
                          - deploy
                          type: string
                        ofCopy:
                          default: false
                          description: Whether a private copy was drilled, and not the live pods.
                          type: boolean
                        slowPath:
                          default: false
                          description: Whether long requests were sent too.
                          type: boolean
                      required:
                      - template
                      - routes
                      - drill
                      - finishedAt
                      - requests
                      - dropped
                      type: object
                  required:
                  - check
                  - state
                  - reason
                  - detail
                  - run
                  type: object
                type: array
            required:
            - template
            - routes
            - drill
            - finishedAt
            - requests
            - dropped
            - workload
            - verdict
            - coveredEveryRoute
            type: object
        type: object
