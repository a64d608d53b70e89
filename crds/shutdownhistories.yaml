# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shutdownhistories.lastcall.dev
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
