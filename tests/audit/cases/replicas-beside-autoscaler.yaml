no autoscaler: {finds: nothing}
no replicas: {spec: {replicas: null}, others: &hpa [{kind: HorizontalPodAutoscaler, spec: {minReplicas: 4, maxReplicas: 9}}], finds: nothing}
below the minimum: {others: *hpa, finds: warning, says: "2 replicas, below the minimum of 4 in HorizontalPodAutoscaler web"}
at the minimum: {spec: {replicas: 4}, others: *hpa, finds: info, says: however many}
at the maximum: {spec: {replicas: 9}, others: *hpa, finds: nothing}
turned off: {spec: {replicas: 0}, others: *hpa, finds: nothing}
KEDA: {others: [{kind: ScaledObject, spec: {minReplicaCount: 3}}], finds: warning, says: ScaledObject web}
