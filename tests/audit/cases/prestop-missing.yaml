a native sleep: {finds: nothing}
no hook: {hook: null, finds: warning, says: 3 s (assumed for a Service), fixable: true}
a profile requires one:
  hook: null
  profile: {shutdown: {requirePreStop: true, routingLagSeconds: 8}}
  finds: error
  says: 8 s (set by the profile)
  fixable: true
a profile lowers the severity: {hook: null, profile: {rules: {prestop-missing: info}}, finds: info, says: signal comes at once}
a profile ignores the rule: {hook: null, profile: {rules: {prestop-missing: ignore}}, finds: nothing}
no native sleep before 1.30: {hook: null, version: [1, 29], finds: warning, says: signal comes at once}
behind an Ingress:
  {hook: null, others: [{kind: Ingress}], finds: warning, says: 5 s (assumed for an Ingress, fixable: true}
in a mesh:
  hook: null
  podAnnotations: {linkerd.io/inject: enabled}
  finds: warning
  says: assumed for a mesh
  advises: "Linkerd's proxy must stay for as long: run the proxy as a native sidecar"
in a mesh whose proxy stops last:
  hook: null
  podAnnotations: {linkerd.io/inject: enabled}
  profile: {shutdown: {nativeSidecars: true}}
  finds: warning
  says: assumed for a mesh
  fixable: true
behind an ALB with pod targets:
  hook: null
  others: [{kind: Ingress, metadata: {annotations: {alb.ingress.kubernetes.io/target-type: ip}}}]
  finds: warning
  says: 25 s (assumed for an AWS load balancer)
  fixable: true
the annotation that GKE puts on every Service:
  hook: null
  service: {metadata: {annotations: {cloud.google.com/neg: '{"ingress":true}'}}}
  finds: warning
  says: assumed for a Service
  fixable: true
a StatefulSet: {hook: null, kind: StatefulSet, finds: warning, says: signal comes at once, fixable: true}
a DaemonSet: {hook: null, kind: DaemonSet, spec: {replicas: null}, finds: warning, says: signal comes at once, fixable: true}
a Rollout whose template is a Deployment's:
  kind: Rollout
  spec: {template: null, workloadRef: {kind: Deployment, name: peer}}
  peer: {replicas: 0}
  finds: warning
  says: signal comes at once
  fixable: true
a Rollout whose template is not in the input:
  {kind: Rollout, spec: {template: null, workloadRef: {name: gone}}, finds: unknown, says: workloadRef}
a worker: {hook: null, service: null, container: {ports: null}, finds: nothing}
ports but no Service in the input: {hook: null, service: null, finds: unknown, says: no Service in the input}
a Service in another namespace: {hook: null, service: {metadata: {namespace: other}}, finds: unknown, says: no Service in the input}
a metrics port: {hook: null, service: {spec: {ports: [{name: http-metrics, port: 8080}]}}, finds: nothing}
a port that is probed for its metrics: {hook: null, container: {readinessProbe: {httpGet: {path: /metrics}}}, finds: nothing}
an exporter: {hook: null, container: {image: redis_exporter}, finds: nothing}
a metrics Service: {hook: null, service: {metadata: {name: web-metrics}}, finds: nothing}
a target port that no container names:
  {hook: null, service: {spec: {ports: [{port: 80, targetPort: http}]}}, finds: nothing}
a headless Service: {hook: null, service: {spec: {clusterIP: None}}, finds: info, says: signal comes at once}
a sidecar that gets no requests: {sidecars: [{name: logs, image: logs}], finds: nothing}
two containers and no declared port:
  hook: null
  container: {ports: null, readinessProbe: null}
  sidecars: [{name: other, image: other}]
  finds: unknown
  says: which one serves
the server has a delay of its own: {hook: null, env: {SHUTDOWN_DELAY_SECONDS: 5}, finds: nothing}
in a unit that is not known: {hook: null, env: {SHUTDOWN_DELAY: 5}, finds: unknown, says: has SHUTDOWN_DELAY}
one that is too short:
  {hook: null, env: {SHUTDOWN_DELAY_SECONDS: 1}, finds: warning, says: its own delay of 1 s, fixable: true}
a drill passed: {hook: null, drill: {verdict: pass, dropped: 0}, finds: nothing}
a drill passed on one route of several:
  {hook: null, drill: {verdict: pass, dropped: 0, coveredEveryRoute: false}, finds: warning, says: signal comes at once, fixable: true}
the server's own delay is turned off:
  {hook: null, env: {QUARKUS_SHUTDOWN_DELAY_ENABLED: "false"}, finds: warning, says: signal comes at once, fixable: true}
nginx and php-fpm from one image:
  hook: null
  container: {command: [nginx]}
  sidecars: [&php {name: php, image: "shop/web:1", command: [php-fpm8.2, -F]}]
  finds: warning
  says: the stop signal comes at once
  advises: sleep of 5 s, let php sleep 10 s
  fixable: true
a container that it may need has a hook that cannot be lengthened:
  hook: null
  sidecars: [{<<: *php, lifecycle: {preStop: {exec: {command: [kill, -QUIT, "1"]}}}}]
  finds: warning
  says: the stop signal comes at once
  advises: let php sleep 10 s
a sleep would lengthen an outage:
  {hook: null, spec: {strategy: {type: Recreate}}, finds: warning, says: at once, advises: only lengthens the outage}
a lone database: {hook: null, container: &postgres {image: "postgres:16"}, spec: {replicas: 1}, finds: nothing}
a replicated one: {hook: null, kind: StatefulSet, container: *postgres, finds: info, says: at once}
a database's web console:
  {hook: null, container: {image: rediscommander/redis-commander}, finds: warning, says: at once, fixable: true}
a worker that another workload's Service selects:
  hook: null
  container: {ports: null, readinessProbe: null, args: [celery]}
  peer: {}
  finds: nothing
CoreDNS's lameduck:
  hook: null
  container: {image: "registry.k8s.io/coredns/coredns:v1.11.3", args: [-conf, /etc/coredns/Corefile]}
  mounts: {/etc/coredns/Corefile: ".:53 {\n  health { lameduck 5s }\n}\n"}
  finds: nothing
