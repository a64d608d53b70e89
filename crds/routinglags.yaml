# Written by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routinglags.lastcall.dev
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
