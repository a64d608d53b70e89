one may go: {finds: nothing}
none may go: {budget: {spec: {maxUnavailable: 0}}, finds: error, says: maxUnavailable 0 allows no eviction}
a small percentage rounds up to one: {budget: {spec: {maxUnavailable: 1%}}, finds: nothing}
all must stay: {budget: &two {spec: {maxUnavailable: null, minAvailable: 2}}, finds: error, says: with 2 replicas}
a percentage rounds up to all: {budget: {spec: {maxUnavailable: null, minAvailable: 51%}}, finds: error, says: minAvailable 51% allows no eviction}
another workload's pods count: {budget: *two, peer: {}, finds: nothing}
only at the autoscaler's minimum:
  {budget: *two, others: [{kind: HorizontalPodAutoscaler, spec: {minReplicas: 2, maxReplicas: 5}}], finds: warning, says: the autoscaler's minimum}
two budgets:
  others: [{kind: PodDisruptionBudget, name: all, spec: {selector: {}, maxUnavailable: 1}}]
  finds: error
  says: select the same pods
a lone database:
  spec: {replicas: 1}
  container: {image: "mysql:8"}
  budget: {spec: {maxUnavailable: null, minAvailable: 1}}
  finds: warning
  says: with 1 replica
  advises: moves this pod by hand
