the defaults with one replica: {spec: {replicas: null}, finds: nothing}
Recreate: {spec: &recreate {strategy: {type: Recreate}}, finds: error, says: Recreate, advises: may run twice}
a worker: {spec: *recreate, service: null, finds: nothing}
scaled to zero: {spec: {<<: *recreate, replicas: 0}, finds: nothing}
another workload serves too: {spec: *recreate, peer: {}, finds: nothing}
but it has no pods: {spec: *recreate, peer: {replicas: 0}, finds: error, says: Recreate strategy}
every pod may go: {spec: &all {strategy: {rollingUpdate: {maxUnavailable: 2}}}, finds: error, says: all 2 pods, fixable: true}
a percentage rounds down: {spec: {strategy: {rollingUpdate: {maxUnavailable: 99%}}}, finds: nothing}
with no surge it becomes one pod: {spec: {replicas: 1, strategy: {rollingUpdate: {maxSurge: 0}}}, finds: error, says: with no surge}
no surge to fall back on: {spec: {strategy: {rollingUpdate: {maxUnavailable: 100%, maxSurge: 0}}}, finds: error, says: maxUnavailable 100% lets all 2 pods}
a lone Postgres:
  kind: StatefulSet
  spec: {replicas: 1}
  container: {image: "postgres:16"}
  finds: info
  says: stops its only pod
  advises: &replicate own replication and failover
a database known by its port:
  spec: {<<: *recreate, replicas: 1}
  container: {ports: [{containerPort: 3306}]}
  finds: info
  says: Recreate
  advises: *replicate
a queue is never made to run beside itself:
  {spec: *all, container: {image: "rabbitmq:4"}, finds: info, says: all 2 pods, advises: *replicate}
one pod that writes to a volume:
  spec: {<<: *recreate, replicas: 1}
  pod: {volumes: [{persistentVolumeClaim: {claimName: a}}]}
  finds: info
  says: Recreate
  advises: *replicate
one that only reads it:
  spec: {<<: *recreate, replicas: 1}
  pod: {volumes: [{persistentVolumeClaim: {claimName: a, readOnly: true}}]}
  finds: error
  says: Recreate
an application with a cache beside it:
  {spec: *recreate, sidecars: [{name: cache, image: redis}], finds: error, says: Recreate}
a new pod would wait for the volume: {spec: *all, pod: {volumes: [{persistentVolumeClaim: {claimName: a}}]}, finds: error, says: maxUnavailable 2 lets all 2 pods}
or for the GPU: {spec: *all, container: {resources: {limits: {nvidia.com/gpu: 1}}}, finds: error, says: maxUnavailable 2 lets all 2 pods}
but not for memory: {spec: *all, container: {resources: {limits: {memory: 1Gi}}}, finds: error, says: maxUnavailable 2 lets all 2 pods, fixable: true}
an autoscaler keeps more pods:
  {spec: *all, others: [{kind: HorizontalPodAutoscaler, spec: {minReplicas: 3, maxReplicas: 9}}], finds: nothing}
an autoscaler allows fewer:
  spec: {<<: *all, replicas: 9}
  others: [{kind: HorizontalPodAutoscaler, spec: {maxReplicas: 9}}]
  finds: error
  says: at the minimum of HorizontalPodAutoscaler web
  fixable: true
a StatefulSet of one: {kind: StatefulSet, spec: {replicas: 1}, finds: error, says: stops its only pod}
behind a headless Service: {kind: StatefulSet, spec: {replicas: 1}, service: {spec: {clusterIP: None}}, finds: warning, says: stops its only pod}
updated by hand: {kind: StatefulSet, spec: {replicas: 1, updateStrategy: {type: OnDelete}}, finds: nothing}
a DaemonSet: {kind: DaemonSet, finds: nothing}
on all nodes at once: {kind: DaemonSet, spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}}, finds: error, says: maxUnavailable 100% lets every pod}
a canary: {kind: Rollout, spec: {strategy: {canary: {maxUnavailable: 2}}}, finds: error, says: maxUnavailable 2 lets all 2 pods, fixable: true}
blue and green: {kind: Rollout, spec: {replicas: 1, strategy: {blueGreen: {activeService: web}}}, finds: nothing}
KEDA scales up from zero:
  {spec: {<<: *recreate, replicas: 0}, others: [{kind: ScaledObject, spec: {minReplicaCount: 2}}], finds: error, says: minimum of ScaledObject web}
an HPA does not:
  {spec: {<<: *recreate, replicas: 0}, others: [{kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2}}], finds: nothing}
a worker behind the Service cannot take over:
  spec: *recreate
  peer: {template: {spec: {containers: [{name: worker, image: worker}]}}}
  finds: error
  says: Recreate
a database known by its name:
  {kind: StatefulSet, spec: {replicas: 1}, container: {image: shop/orders-db}, finds: info, says: its only pod}
