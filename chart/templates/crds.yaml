{{- if .Values.crds.install }}
# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resilienceprofiles.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: lastcall.dev
  names:
    kind: ResilienceProfile
    plural: resilienceprofiles
    singular: resilienceprofile
    shortNames:
    - rp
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
    - name: Drill
      type: string
      jsonPath: .status.worstDrill.verdict
    - name: Dropped
      type: integer
      jsonPath: .status.worstDrill.dropped
    - name: Drilled
      type: string
      jsonPath: .status.worstDrill.target
    - name: Next
      type: string
      jsonPath: .status.nextScheduleTime
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: How the workloads of one namespace must shut down, and how they are drilled.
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
                description: 'The workloads that the profile is for, by their own labels. Unset: all in this namespace.'
              drill:
                properties:
                  path:
                    maxLength: 2048
                    pattern: ^/[!-~]*$
                    type: string
                    description: The path to GET; / if unset. The workload's annotation lastcall.dev/drill-path
                      overrides it.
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
                    description: Restart every pod, as `kubectl rollout restart` does, or evict one.
                    enum:
                    - restart
                    - evict
                    type: string
                  copy:
                    default: false
                    description: Drill a private copy of the workload, and touch no live pod. A copy is always restarted
                      whole.
                    type: boolean
                  target:
                    enum:
                    - demo
                    - workloads
                    type: string
                    description: 'Required: each selected workload that has opted in to drills, or the bundled demo.'
                  fault:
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
                    description: How the demo misbehaves when it is stopped.
                  schedule:
                    maxLength: 200
                    pattern: ^[-0-9A-Za-z*/,#]+( +[-0-9A-Za-z*/,#]+){4}$
                    type: string
                    description: 'Five cron fields. Unset: each target is drilled once, and again when these settings
                      change.'
                  timeZone:
                    default: UTC
                    description: The schedule's time zone, such as Europe/Berlin.
                    maxLength: 64
                    pattern: ^[A-Za-z][-+_A-Za-z0-9/]*$
                    type: string
                  startWithinSeconds:
                    default: 3600
                    description: How long a scheduled drill may wait for its turn before it is given up.
                    maximum: 86400
                    minimum: 10
                    type: integer
                  suspend:
                    default: false
                    description: Start no drill. One that is running goes on.
                    type: boolean
                  historyLimit:
                    default: 3
                    description: Finished drills to keep for each target.
                    maximum: 100
                    minimum: 1
                    type: integer
                required:
                - target
                type: object
                x-kubernetes-validations:
                - message: 'fault needs target: demo'
                  rule: '!has(self.fault) || self.target == ''demo'''
                description: 'The drills to run. Unset: none.'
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
              lastDrill:
                properties:
                  name:
                    description: The ResilienceDrill.
                    type: string
                  verdict:
                    description: Its verdict.
                    enum:
                    - pass
                    - fail
                    - inconclusive
                    type: string
                  requests:
                    default: 0
                    description: Requests sent.
                    type: integer
                  dropped:
                    default: 0
                    description: Requests dropped.
                    type: integer
                  finishedAt:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - name
                - verdict
                - finishedAt
                type: object
                description: The drill that finished last.
              worstDrill:
                properties:
                  name:
                    description: The ResilienceDrill.
                    type: string
                  verdict:
                    description: Its verdict.
                    enum:
                    - pass
                    - fail
                    - inconclusive
                    type: string
                  requests:
                    default: 0
                    description: Requests sent.
                    type: integer
                  dropped:
                    default: 0
                    description: Requests dropped.
                    type: integer
                  finishedAt:
                    description: When it ended.
                    format: date-time
                    type: string
                  target:
                    description: The workload's name, or `the demo`.
                    type: string
                  earlierRelease:
                    default: false
                    description: 'It failed before this release: the workload has changed since, and no drill has
                      passed.'
                    type: boolean
                required:
                - name
                - verdict
                - finishedAt
                - target
                type: object
                description: The worst of the selected workloads' current verdicts, whoever ran the drill.
              nextScheduleTime:
                format: date-time
                type: string
                description: When drills are next due.
              drilledOnce:
                description: 'Without a schedule: a digest for each target that has been drilled with the current
                  settings.'
                items:
                  type: string
                type: array
            type: object
            description: What was found.
            default:
              observedGeneration: -1
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresilienceprofiles.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resiliencedrills.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drillrecords.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shutdownhistories.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: lastcall.dev
  names:
    kind: ShutdownHistory
    plural: shutdownhistories
    singular: shutdownhistory
    shortNames:
    - shist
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
    - name: Fault
      type: string
      jsonPath: .status.faults[0].cause
    - name: Container
      type: string
      jsonPath: .status.faults[0].container
    - name: Last
      type: string
      jsonPath: .status.rollouts[0].trigger
    - name: Stopped
      type: integer
      jsonPath: .status.rollouts[0].stopped
    - name: Ended
      type: date
      jsonPath: .status.rollouts[0].finishedAt
    schema:
      openAPIV3Schema:
        description: How one workload's pods last stopped. The operator writes it. Deleted with the workload.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          status:
            properties:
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
                description: The workload whose pods stopped.
              rollouts:
                description: The last few, newest first.
                items:
                  description: Pods that stopped together, for one reason. There was no load, so it says nothing
                    of requests.
                  properties:
                    trigger:
                      description: Why they were stopped.
                      enum:
                      - rollout
                      - scale-down
                      - eviction
                      - deletion
                      type: string
                    revision:
                      default: ''
                      description: Their pod-template-hash or controller-revision-hash.
                      type: string
                    startedAt:
                      description: When the first was deleted.
                      format: date-time
                      type: string
                    finishedAt:
                      description: When the last ended.
                      format: date-time
                      type: string
                    stopped:
                      description: How many pods stopped.
                      type: integer
                    unjudged:
                      default: 0
                      description: How many of them could not be judged, as after a lost node or a gap in the watch.
                      type: integer
                    faults:
                      description: What went wrong.
                      items:
                        properties:
                          cause:
                            description: What went wrong; see `lastcall explain`.
                            type: string
                          container:
                            type: string
                            description: The container at fault.
                          pods:
                            description: How many pods showed it.
                            type: integer
                        required:
                        - cause
                        - pods
                        type: object
                      maxItems: 10
                      type: array
                  required:
                  - trigger
                  - startedAt
                  - finishedAt
                  - stopped
                  type: object
                maxItems: 5
                type: array
              stops:
                description: The last stops that could be judged, newest first.
                items:
                  properties:
                    pod:
                      description: The pod's name.
                      type: string
                    trigger:
                      description: Why it was stopped.
                      enum:
                      - rollout
                      - scale-down
                      - eviction
                      - deletion
                      type: string
                    endedAt:
                      description: When it ended.
                      format: date-time
                      type: string
                    faults:
                      description: What went wrong.
                      items:
                        properties:
                          cause:
                            description: What went wrong; see `lastcall explain`.
                            type: string
                          container:
                            type: string
                            description: The container at fault.
                        required:
                        - cause
                        type: object
                      maxItems: 10
                      type: array
                  required:
                  - pod
                  - trigger
                  - endedAt
                  type: object
                maxItems: 10
                type: array
              faults:
                description: The faults that later stops have not cleared. Each is a `shutdown-fault-seen` finding.
                items:
                  properties:
                    cause:
                      description: What went wrong; see `lastcall explain`.
                      type: string
                    container:
                      type: string
                      description: The container at fault.
                    pods:
                      description: How many pods showed it.
                      type: integer
                    of:
                      description: How many of the last stops were looked at.
                      type: integer
                    lastSeen:
                      description: When the last pod that showed it ended.
                      format: date-time
                      type: string
                    evidence:
                      description: What was seen of that pod.
                      type: string
                    fix:
                      description: What to change.
                      type: string
                    worker:
                      type: string
                      description: For a worker, a digest of how that pod was run. Until that changes, idle stops
                        do not clear a kill.
                  required:
                  - cause
                  - pods
                  - of
                  - lastSeen
                  - evidence
                  - fix
                  type: object
                maxItems: 10
                type: array
            required:
            - workload
            type: object
            description: What was seen. It is in the status, so that a user who may only create objects cannot forge
              it.
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routinglags.lastcall.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: lastcall.dev
  names:
    kind: RoutingLag
    plural: routinglags
    singular: routinglag
    shortNames:
    - rlag
    categories:
    - lastcall
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Longest
      type: number
      jsonPath: .spec.measurements[0].seconds
    - name: With margin
      type: integer
      jsonPath: .spec.measurements[0].withMargin
    - name: By
      type: string
      jsonPath: .spec.measurements[0].by
    - name: Measured
      type: date
      jsonPath: .spec.measurements[0].measuredAt
    schema:
      openAPIV3Schema:
        description: What was measured on the route that its name gives. Audits read it, on a cluster or among manifests.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              measurements:
                description: The last five calibrations and five drills, the longest first.
                items:
                  properties:
                    by:
                      description: A calibration sees the whole lag. A drill sees only that it lasted until the
                        last drop.
                      enum:
                      - calibrate
                      - drill
                      type: string
                    measuredAt:
                      description: When the run began.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-][01]\d:[0-5]\d)$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time
                        rule: self > timestamp('2000-01-01T00:00:00Z')
                    seconds:
                      description: The longest time from a pod's deletion to a request that was still sent to it.
                      maximum: 3600
                      minimum: 0
                      type: number
                    withMargin:
                      description: The seconds to allow for it, since it varies and grows on a busy cluster.
                      maximum: 7200
                      minimum: 1
                      type: integer
                  required:
                  - by
                  - measuredAt
                  - seconds
                  - withMargin
                  type: object
                maxItems: 10
                minItems: 1
                type: array
            required:
            - measurements
            type: object
            description: The measurements. They hold for the workloads of this namespace.
        required:
        - spec
        type: object
{{- end }}
