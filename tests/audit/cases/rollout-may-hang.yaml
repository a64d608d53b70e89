no anti-affinity: {spec: &surge {strategy: {rollingUpdate: {maxUnavailable: 0}}}, finds: nothing}
its pods avoid each other:
  spec: *surge
  pod: &apart
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - &term {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
  finds: warning
  says: each kubernetes.io/hostname that has an old one
  advises: matchLabelKeys
the default rounds down to none: {pod: *apart, finds: info, says: the rollout hangs}
with four replicas it does not: {spec: {replicas: 4}, pod: *apart, finds: nothing}
one old pod may go first: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}, pod: *apart, finds: nothing}
they avoid another workload:
  spec: *surge
  pod:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{<<: *term, labelSelector: {matchLabels: {app: db}}}]
  finds: nothing
they avoid only their own revision:
  spec: *surge
  pod:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{<<: *term, matchLabelKeys: [pod-template-hash]}]
  finds: nothing
