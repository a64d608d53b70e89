two: {finds: nothing}
one: {spec: &one {replicas: null}, finds: info, says: With one replica}
a worker: {spec: *one, service: null, finds: nothing}
a canary beside the stable pods: {spec: *one, peer: {}, finds: nothing}
an autoscaler keeps two: {spec: *one, others: [{kind: ScaledObject, spec: {minReplicaCount: 2}}], finds: nothing}
an autoscaler allows one: {others: [{kind: HorizontalPodAutoscaler, spec: {maxReplicas: 4}}], finds: info, says: With one replica}
a lone Redis is not told to run two:
  {spec: {replicas: 1}, container: {image: "redis:7"}, finds: info, says: one replica, advises: own replication}
