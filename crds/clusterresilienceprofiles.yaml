# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresilienceprofiles.lastcall.dev
spec:
  group: lastcall.dev
  names:
    kind: ClusterResilienceProfile
    plural: clusterresilienceprofiles
    singular: clusterresilienceprofile
    shortNames:
    - crp
    categories:
    - lastcall
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Compliant
      type: string
      jsonPath: .status.conditions[?(@.type=="Compliant")].status
    - name: Workloads
      type: integer
      jsonPath: .status.summary.workloads
    - name: Errors
      type: integer
      jsonPath: .status.summary.errors
    - name: Warnings
      type: integer
      jsonPath: .status.summary.warnings
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: How workloads in many namespaces must shut down. It only audits, and no other profile can loosen
          it.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              shutdown:
                properties:
                  requirePreStop:
                    default: false
                    description: Make a missing delay before the stop signal an error, not a warning.
                    type: boolean
                  routingLagSeconds:
                    maximum: 3600
                    minimum: 0
                    type: number
                    description: 'How long a deleted pod still gets new requests; `lastcall calibrate` measures
                      it. Unset: assumed.'
                  drainSeconds:
                    maximum: 86400
                    minimum: 0
                    type: number
                    description: How long open requests need to finish after the stop signal.
                  nativeSidecars:
                    type: boolean
                    description: Whether the mesh injects its proxy as a native sidecar. Live pods and annotations
                      overrule this.
                type: object
                description: How workloads must shut down.
              breaker:
                properties:
                  required:
                    default: false
                    description: Make a missing circuit breaker an error.
                    type: boolean
                  failureThreshold:
                    properties:
                      min:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The lowest value allowed.
                      max:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The highest value allowed.
                      env:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The environment variable that holds this setting, where the application has
                          its own.
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    description: Failures until the breaker opens.
                  openSeconds:
                    properties:
                      min:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The lowest value allowed.
                      max:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The highest value allowed.
                      env:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The environment variable that holds this setting, where the application has
                          its own.
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    description: How long the breaker stays open before it tries again.
                  halfOpenCalls:
                    properties:
                      min:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The lowest value allowed.
                      max:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The highest value allowed.
                      env:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The environment variable that holds this setting, where the application has
                          its own.
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    description: Trial calls that pass while the breaker is half-open.
                  attempts:
                    properties:
                      min:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The lowest value allowed.
                      max:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The highest value allowed.
                      env:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The environment variable that holds this setting, where the application has
                          its own.
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    description: Tries per request, the first included.
                  timeoutSeconds:
                    properties:
                      min:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The lowest value allowed.
                      max:
                        maximum: 1000000000
                        minimum: 0
                        type: number
                        description: The highest value allowed.
                      env:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The environment variable that holds this setting, where the application has
                          its own.
                    type: object
                    x-kubernetes-validations:
                    - message: min must not be above max
                      rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
                    description: How long a call may take. Setting this makes a missing timeout an error.
                  requireBackoff:
                    default: false
                    description: Make retries whose delays do not grow an error.
                    type: boolean
                  requireJitter:
                    default: false
                    description: Make retries without jitter an error.
                    type: boolean
                  backoffEnv:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: The application's environment variable that turns backoff on, unless it is 0 or
                      false.
                  jitterEnv:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: The application's environment variable that turns jitter on, unless it is 0 or
                      false.
                type: object
                description: Bounds for circuit breakers, retries and timeouts.
              rules:
                additionalProperties:
                  enum:
                  - error
                  - warning
                  - info
                  - ignore
                  type: string
                description: A severity per rule, in place of the rule's own.
                maxProperties: 100
                type: object
              allowExemptions:
                default: true
                description: Whether an annotation with a reason can exempt a workload from a rule.
                type: boolean
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that must all be present with these values.
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label's name.
                          maxLength: 317
                          pattern: ^([-.a-z0-9]+/)?[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                type: object
                description: 'The namespaces that the profile is for. Unset: all.'
              selector:
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that must all be present with these values.
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label's name.
                          maxLength: 317
                          pattern: ^([-.a-z0-9]+/)?[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                type: object
                description: 'The workloads that the profile is for, by their own labels. Unset: all in those namespaces.'
            type: object
            description: What the workloads must meet. Every field is optional.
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
              summary:
                properties:
                  workloads:
                    default: 0
                    description: Workloads selected.
                    type: integer
                  errors:
                    default: 0
                    description: Findings that the objects prove, or that a profile forbids.
                    type: integer
                  warnings:
                    default: 0
                    description: Risks that a drill can confirm or rule out.
                    type: integer
                  infos:
                    default: 0
                    description: General advice.
                    type: integer
                  exemptions:
                    default: 0
                    description: Rules that the workloads' annotations exempt them from.
                    type: integer
                type: object
                description: Counts over the selected workloads.
              findings:
                description: The worst few errors and warnings. `lastcall audit --cluster` and the Reports have
                  all.
                items:
                  properties:
                    workload:
                      description: The workload's kind, namespace and name.
                      type: string
                    container:
                      type: string
                      description: The container at fault.
                    rule:
                      description: The rule; see `lastcall explain`.
                      type: string
                    severity:
                      description: The highest that any profile of the workload gives it.
                      enum:
                      - error
                      - warning
                      - info
                      type: string
                    message:
                      description: Why requests will be lost.
                      type: string
                    fix:
                      description: What to change.
                      type: string
                  required:
                  - workload
                  - rule
                  - severity
                  - message
                  - fix
                  type: object
                maxItems: 20
                type: array
            type: object
            description: What was found.
            default:
              observedGeneration: -1
        type: object
